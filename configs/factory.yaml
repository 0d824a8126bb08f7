# The CroSSL paper's factory experiment (section V) at full size: 6 GB of captures, and GPU-days.
# Its recordings are not public, so they are simulated; set data.root to use your own.
protocol: paper
experiment: factory
data:
  simulate: {scene: factory, seconds: 1200}
  captures: "{station}.pcap"
  labels: {path: pictures, pictures: {size: [64, 128]}}
  window: {width_s: 0.1, labeled_hz: 5, unlabeled_hz: 500}
  split: {by: time, ratios: [7, 1.5, 1.5]}
methods: [constant, naive, crossl_sma]
params:
  network: {encoder_width: 448, width: 512}
  pretrain: {epochs: 1000, batch_size: 512}
  head: {width: 26}
  train: {epochs: 1000, batch_size: 512}
seeds: [0, 1, 2]
sweep: {trials: 30}
