# Figure 14: the masking rate of pre-training against that of SMA, at the values of Table III.
extends: factory
methods: [crossl_sma]
grid:
  pretrain.mask_rate: [0.1, 0.3, 0.5, 0.7, 0.9]
  augment.mask_rate: [0.1, 0.3, 0.5, 0.7, 0.9]
sweep: {trials: 0}
