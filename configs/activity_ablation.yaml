# What each idea of `crossl_wicsnet` adds, by taking it away.
extends: activity_quick
methods:
  - crossl_wicsnet
  - {name: crossl_wicsnet, grid: {clip.compand: [0]}}
  - {name: crossl_wicsnet, grid: {clip.mirror: [0], clip.invert: [0]}}
  - {name: crossl_wicsnet, grid: {fusion.solo_weight: [0]}}
seeds: [0, 1, 2]
