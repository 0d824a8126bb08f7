extends: hhi
data:
  split: {folds: 3}
params:
  clip: {width: 8}
  train: {epochs: 3}
