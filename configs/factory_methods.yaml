# Every method on the factory: Tables III, VI and VII and Figures 11 to 13, a random encoder as a control, and fusion.
extends: factory
methods:
  [constant, naive, ensemble, autofi, dae, crossl, erasing, sma, inpainting,
   crossl_sma, autofi_sma, dae_sma, crossl_erasing, random_sma, fusion]
label_ratios: [0.1, 0.3, 0.5, 1.0]
