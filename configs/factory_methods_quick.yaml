extends: [factory_methods, factory_quick]
params:
  train: {epochs: 40}
label_ratios: [0.3, 1.0]
sweep: {trials: 2}
evaluation: {max_subsets: 9}
