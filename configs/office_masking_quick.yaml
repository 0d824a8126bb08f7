extends: [office_masking, office_quick]
grid:
  pretrain.mask_rate: [0.1, 0.5, 0.9]
  augment.mask_rate: [0.1, 0.5, 0.9]
seeds: [0]
sweep: {trials: 0}
evaluation: {max_subsets: 9}
