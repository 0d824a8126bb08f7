# The CroSSL paper's office experiment (section IV) at full size, which takes GPU-days.
# Its recordings are not public, so they are simulated; set data.root to use your own.
protocol: paper
experiment: office
data:
  simulate: {scene: office, seconds: 1200}
  captures: csi.csv
  labels: {path: positions.csv, time: time, targets: [x]}
  window: {width_s: 2.0, labeled_hz: 30, unlabeled_hz: 160}
  split: {by: time, ratios: [7, 1.5, 1.5]}
methods: [constant, naive, crossl_sma]
params:
  network: {width: 512}
  pretrain: {epochs: 1000, batch_size: 4096}
seeds: [0, 1, 2]
sweep: {trials: 30}
