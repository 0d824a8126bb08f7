# The WSR Toolbox dataset (Harvard-REACT/WSR-Toolbox-Dataset): a robot's Intel 5300 hears three transmitters
# while motion capture records where it is. Set data.root to LOS_Set_A or NLOS_Set_A.
data:
  root: data/wsr/LOS_Set_A
  captures: "{place}/csi_rx_{run}.dat"
  clock: host
  labels:
    path: "{place}/rx_trajectory_{run}_.csv"
    time: 0
    targets: {x: 2, y: 3}
  window: {width_s: 0.5, labeled_hz: 10, unlabeled_hz: 40}
  split: {by: run, within: place, ratios: [3, 1, 1]}
methods: [constant, naive, crossl_sma]
seeds: [0, 1, 2]
sweep: {trials: 8}
