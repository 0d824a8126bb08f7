# UT-HAR as SenseFi distributes it. Its windows have 250 steps where the Wi-CSNet paper starts from 500,
# so they go in uncompressed, as (3, 250, 30).
protocol: paper
experiment: ut_har
data:
  root: data/UT_HAR
  captures: "data/X_*.csv"
  clip: {loader: sensefi, length: 250, dwt_levels: 0}
  split: {by: shuffle, folds: 5}
methods: [resnet18, as_resnet18, as_resnet18_simam, wicsnet]
seeds: [0]
sweep: {trials: 0}
