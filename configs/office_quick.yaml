# `office` at a size for a laptop.
extends: office
data:
  simulate: {seconds: 240}
  window: {labeled_hz: 10, unlabeled_hz: 40}
params:
  network: {width: 128}
  pretrain: {epochs: 25, batch_size: 256}
  head: {trees: 50}
seeds: [0, 1]
sweep: {trials: 6}
