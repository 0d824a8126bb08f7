# Table 4 of the Wi-CSNet paper: three networks on four layouts of the HHI input.
extends: hhi
methods: [resnet18, as_resnet18, wicsnet]
grid:
  data.clip:
    - {average: 2, dwt_levels: 2, channels: antennas}  # (3, 197, 60)
    - {average: 2, dwt_levels: 2, channels: one}  # (1, 197, 180)
    - {average: 2, dwt_levels: 1, channels: antennas}  # (3, 387, 60)
    - {average: 6, dwt_levels: 0, channels: copies}  # (3, 256, 180)
