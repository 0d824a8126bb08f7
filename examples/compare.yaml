# Two encoders and a method of your own on the simulated office, with three seeds for error bars.
data:
  simulate: {scene: office, seconds: 240}
  captures: csi.csv
  labels: {path: positions.csv}
  window: {width_s: 1}
methods:
  - constant
  - ridge:RIDGE
  - name: crossl_sma
    grid: {network.encoder: [mlp, conv_encoder:Conv]}
params:
  network: {encoder_width: 32, width: 128}
seeds: [0, 1, 2]
sweep: {trials: 0}
