# NTU-Fi HAR as in the Wi-CSNet paper: 6 activities, clips of (3, 255, 114), 5 shuffled folds.
protocol: paper
data:
  root: data/NTU-Fi_HAR
  captures: "{part}_amp/{label}/*.mat"
  array: {variable: CSIamp, axes: [subcarrier, time]}
  clip: {antennas: 3, length: 2000, average: 2, dwt_levels: 2}
  split: {by: shuffle, folds: 5}
