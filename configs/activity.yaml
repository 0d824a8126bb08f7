# Simulated: 6 activities by 6 people, heard by 4 ESP32s, as long recordings with a table of intervals.
data:
  simulate: {scene: activity}
  captures: "subject{subject}/{station}.csv"
  labels: {path: "subject{subject}/labels.csv"}
  clip: {length: 300, rate_hz: 100, stride: 50, majority: 0.8, dwt_levels: 2}
  split: {by: subject, folds: 3}
methods: [constant, wicsnet, crossl_wicsnet]
