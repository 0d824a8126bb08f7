# ESP-Fi HAR (AutoSmartGroup/ESP-Fi-HAR): 7 activities by 8 people, one ESP32 link. Each fold tests on one person.
data:
  root: data/esp_fi_har
  captures: "{part}/{label}/{scene}-{subject}-{code}-{trial}.mat"
  array: {variable: CSIamp, axes: [time, subcarrier]}
  clip: {length: 950, average: 2, dwt_levels: 2}
  split: {by: subject, folds: 8}
methods: [constant, wicsnet]
params:
  clip: {width: 16}  # A quarter of the paper's 64, which costs 9 times as much on a CPU.
sweep: {trials: 0}
