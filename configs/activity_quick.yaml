extends: activity
data:
  simulate: {seconds: 60}
methods: [constant, wicsnet]
params:
  clip: {width: 8}
  train: {epochs: 30}
seeds: [0]
sweep: {trials: 0}
