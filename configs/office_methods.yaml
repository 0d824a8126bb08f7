# Every method on the office: Tables III to V and Figures 5 to 8, a random encoder as a control, and fusion.
extends: office
methods:
  [constant, naive, ensemble, autofi, dae, crossl, erasing, sma, inpainting,
   crossl_sma, autofi_sma, dae_sma, crossl_erasing, random_sma, fusion]
label_ratios: [0.001, 0.01, 0.1, 1.0]
