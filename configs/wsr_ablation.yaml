# What each idea of `fusion` adds, by taking it away, and what its features alone do for the paper's method.
extends: wsr
methods:
  - fusion
  - name: fusion
    grid:
      data.window.features:
        - [amplitude]
        - [amplitude, phase, delay, rssi]
        - [amplitude, deviation, delay, rssi]
        - [amplitude, deviation, phase, rssi]
        - [amplitude, deviation, phase, delay]
  - {name: fusion, grid: {fusion.anchors: [0]}}
  - {name: fusion, grid: {fusion.subsets: [independent, all]}}
  - {name: fusion, grid: {fusion.solo_weight: [0]}}
  - {name: fusion, grid: {fusion.spread: [0]}}
  - name: crossl_sma
    grid:
      data.window.features: [[amplitude], [amplitude, deviation, phase, delay, rssi]]
label_ratios: [0.1, 1.0]
sweep: {trials: 0}
