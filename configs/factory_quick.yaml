# `factory` at a size for a laptop.
extends: factory
data:
  simulate: {seconds: 90}
  window: {unlabeled_hz: 50}
params:
  network: {encoder_width: 128, width: 256}
  pretrain: {epochs: 12, batch_size: 128}
  head: {width: 24}
  train: {epochs: 80, batch_size: 32}
seeds: [0]
sweep: {trials: 4}
