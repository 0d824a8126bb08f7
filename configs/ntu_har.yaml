# NTU-Fi HAR as in the Wi-CSNet paper: 6 activities, clips of (3, 255, 114), 5 shuffled folds.
protocol: paper
experiment: ntu_har
data:
  root: data/NTU-Fi_HAR
  captures: "{part}_amp/{label}/*.mat"
  array: {variable: CSIamp, axes: [subcarrier, time]}
  clip: {antennas: 3, length: 2000, average: 2, dwt_levels: 2}
  split: {by: shuffle, folds: 5}
methods: [resnet18, as_resnet18, as_resnet18_simam, wicsnet]
seeds: [0]
sweep: {trials: 0}
