# Figures that the two papers print, all measured by their authors on their own data.

# "Multi-Station WiFi CSI Sensing Framework Robust to Station-wise Feature Missingness and Limited Labeled Data".
# A row runs over the station counts within each label ratio.
office:
  - table: IV
    label_ratios: [0.001, 0.1]
    stations: [1, 4]
    rmse:
      crossl_sma: [0.0924, 0.0424, 0.0867, 0.0353]
      constant: [0.1977, 0.1977, 0.1977, 0.1977]
      naive: [0.1888, 0.1488, 0.1910, 0.1177]
      ensemble: [0.1233, 0.0894, 0.0845, 0.0563]
      autofi: [0.2415, 0.2190, 0.2522, 0.2254]
      dae: [0.2201, 0.2271, 0.2381, 0.2460]
      crossl: [0.0909, 0.0403, 0.0912, 0.0371]
      erasing: [0.2139, 0.1492, 0.2224, 0.0987]
      sma: [0.2056, 0.1427, 0.1140, 0.0532]
      inpainting: [0.1888, 0.1488, 0.1910, 0.1177]
  - table: V
    label_ratios: [0.001, 0.1, 1.0]
    stations: [1, 4, 8]
    rmse:
      crossl_sma: [0.0924, 0.0424, 0.0368, 0.0867, 0.0353, 0.0276, 0.0863, 0.0334, 0.0251]
      autofi_sma: [0.2126, 0.1964, 0.0977, 0.1594, 0.1080, 0.0323, 0.1158, 0.0818, 0.0289]
      dae_sma: [0.2394, 0.2182, 0.1142, 0.1709, 0.1438, 0.0512, 0.1087, 0.0825, 0.0545]
      crossl_erasing: [0.1083, 0.0670, 0.0619, 0.0940, 0.0391, 0.0285, 0.0926, 0.0388, 0.0267]
factory:
  - table: VI
    label_ratios: [0.3, 0.5]
    stations: [1, 4]
    rmse:
      crossl_sma: [0.1310, 0.1235, 0.1287, 0.1202]
      constant: [0.1370, 0.1370, 0.1370, 0.1370]
      naive: [0.2522, 0.2309, 0.2596, 0.2340]
      ensemble: [0.1746, 0.1592, 0.1375, 0.1317]
      autofi: [0.1973, 0.1793, 0.3438, 0.2364]
      dae: [1.4721, 0.978, 1.3113, 0.9130]
      crossl: [0.1702, 0.1561, 0.1555, 0.1551]
      erasing: [0.1552, 0.1457, 0.1475, 0.1423]
      sma: [0.1391, 0.1311, 0.1347, 0.1257]
      inpainting: [0.2125, 0.2030, 0.1585, 0.1441]
  - table: VII
    label_ratios: [0.3, 0.5, 1.0]
    stations: [1, 4, 9]
    rmse:
      crossl_sma: [0.1310, 0.1235, 0.1145, 0.1287, 0.1202, 0.1109, 0.1260, 0.1149, 0.1043]
      autofi_sma: [0.1310, 0.1230, 0.1165, 0.1279, 0.1177, 0.1097, 0.1252, 0.1125, 0.1037]
      dae_sma: [0.2532, 0.2554, 0.2364, 0.1847, 0.1818, 0.1685, 0.1789, 0.1741, 0.1582]
      crossl_erasing: [0.1545, 0.1383, 0.1149, 0.1583, 0.1387, 0.1106, 0.1613, 0.1390, 0.1061]

# "Wi-CSNet: A Spatio-Temporal Model for CSI-Based Human Activity Recognition". Accuracies are in percent.
hhi:
  setup: {shape: [3, 197, 60], classes: 12, folds: 10, epochs: 150, optimizer: sgd, batch_size: 32}
  ablation: {wicsnet: 97.81, as_resnet18_simam: 97.47, as_resnet18: 97.39, resnet18: 96.25}
  layouts:
    - {method: resnet18, shape: [3, 256, 180], seconds: 1141, accuracy: 96.79}
    - {method: resnet18, shape: [3, 387, 60], seconds: 398, accuracy: 97.27}
    - {method: resnet18, shape: [3, 197, 60], seconds: 319, accuracy: 96.25, gflops: 0.47}
    - {method: resnet18, shape: [1, 197, 180], seconds: 423, accuracy: 96.29}
    - {method: as_resnet18, shape: [3, 387, 60], seconds: 629, accuracy: 96.55}
    - {method: as_resnet18, shape: [3, 197, 60], seconds: 408, accuracy: 97.39, gflops: 1.529}
    - {method: as_resnet18, shape: [1, 197, 180], seconds: 783, accuracy: 97.58}
    - {method: wicsnet, shape: [3, 387, 60], seconds: 796, accuracy: 96.81}
    - {method: wicsnet, shape: [1, 197, 180], seconds: 1257, accuracy: 97.45}
    - {method: wicsnet, shape: [3, 197, 60], seconds: 449, accuracy: 97.81, gflops: 1.564}
  table: 5
  models:
    E2EDLF: {accuracy: 86.3}
    CSI-IANet: {accuracy: 91.3}
    HHI-AttentionNet: {accuracy: 95.47}
    CSI-IRNet: {accuracy: 96.18}
    H2HI-NET: {accuracy: 96.39}
    CNN-ABLSTM: {accuracy: 97.42}
    Wi-CSNet: {accuracy: 97.81, million_parameters: 11.25}
ut_har:
  setup: {shape: [3, 253, 30], classes: 7, folds: 5, epochs: 150, optimizer: sgd, batch_size: 32}
  ablation: {wicsnet: 99.92, as_resnet18_simam: 99.89, as_resnet18: 99.84, resnet18: 99.87}
  table: 6
  models:
    ViT: {accuracy: 95.0, million_parameters: 10.58}
    THAT: {accuracy: 98.3, million_parameters: 49.34}
    RGANet: {accuracy: 99.4, million_parameters: 0.44}
    ERPANet: {accuracy: 99.4, million_parameters: 23.55}
    Wi-CSNet: {accuracy: 99.9, million_parameters: 11.25}
ntu_har:
  setup: {shape: [3, 255, 114], classes: 6, folds: 5, epochs: 150, optimizer: sgd, batch_size: 32}
  ablation: {wicsnet: 100, as_resnet18_simam: 100, as_resnet18: 100, resnet18: 100}
  table: 6
  models:
    ViT: {accuracy: 92.8, million_parameters: 10.58}
    THAT: {accuracy: 99.2, million_parameters: 49.34}
    RGANet: {accuracy: 99.24, million_parameters: 0.44}
    ERPANet: {accuracy: 99.6, million_parameters: 23.55}
    Wi-CSNet: {accuracy: 100, million_parameters: 11.25}
