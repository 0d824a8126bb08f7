# Every window method on the WSR recordings.
extends: wsr
methods:
  [constant, naive, ensemble, autofi, dae, crossl, erasing, sma, inpainting,
   crossl_sma, autofi_sma, dae_sma, crossl_erasing, random_sma, fusion]
sweep: {trials: 5}
label_ratios: [0.02, 0.1, 1.0]
