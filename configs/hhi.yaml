# HHI as in the Wi-CSNet paper: 12 interactions, clips of (3, 197, 60), 10 shuffled folds.
# data.split.by=subject keeps each pair of people in one fold.
protocol: paper
experiment: hhi
data:
  root: data/hhi
  captures: "{subject}/{label}/*_T{trial}.mat"
  clip: {loader: hhi, length: 1536, average: 2, dwt_levels: 2}
  split: {by: shuffle, folds: 10}
methods: [resnet18, as_resnet18, as_resnet18_simam, wicsnet]
seeds: [0]
sweep: {trials: 0}
