extends: [factory_masking, factory_quick]
grid:
  pretrain.mask_rate: [0.1, 0.5, 0.9]
  augment.mask_rate: [0.1, 0.5, 0.9]
params:
  train: {learning_rate: 0.002}  # Table III's rate needs the full number of epochs.
seeds: [0]
sweep: {trials: 0}
evaluation: {max_subsets: 9}
