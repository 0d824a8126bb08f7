# What losing stations costs the two activity models, on a quarter of an hour from each simulated person.
extends: activity_quick
data:
  simulate: {seconds: 900}
methods: [crossl_wicsnet, wicsnet]
params:
  train: {epochs: 20}
seeds: [0, 1, 2]
