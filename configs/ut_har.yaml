# UT-HAR's raw recordings as in the Wi-CSNet paper: 7 activities, clips of (3, 253, 30), 5 shuffled folds.
# Clips overlap, so these folds share frames. data.split.by=recording or subject keeps them apart.
protocol: paper
experiment: ut_har
data:
  root: data/ut_har
  captures: "Dataset/Data/input_*.csv"
  clip: {loader: ut_har, length: 1000, stride: 400, ignore: [NoActivity], decimate: 2, dwt_levels: 1}
  split: {by: shuffle, folds: 5}
methods: [resnet18, as_resnet18, as_resnet18_simam, wicsnet]
seeds: [0]
sweep: {trials: 0}
