"""All 511 subsets through the factory's feature extractor, beside a full forward pass for each.

python benchmarks/subsets.py [--windows 300]
"""

import argparse
import time

import torch

from csiray.config import load_config
from csiray.evaluation.subsets import station_subsets
from csiray.models.encoders import MlpEncoder
from csiray.models.extractor import Extractor

STATIONS, FEATURES = 9, 208


@torch.inference_mode()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--windows", type=int, default=300)
    windows, params = parser.parse_args().windows, load_config("factory").params
    torch.manual_seed(0)
    encoder = MlpEncoder(STATIONS, FEATURES, params["network.encoder_width"], 3, 0.3)
    extractor = Extractor(encoder, STATIONS, params["network.width"], 3, 0.3, zeros=True)
    features = 1 + 0.2 * torch.randn(windows, STATIONS, FEATURES)
    masks = [subset.expand(windows, -1) for subset in torch.from_numpy(station_subsets(STATIONS, 128))]
    for mask in masks[::8]:
        extractor(features, mask)  # Gives batch normalisation real statistics.
    extractor.eval()

    started = time.perf_counter()
    full = torch.stack([extractor(features, mask) for mask in masks])
    between = time.perf_counter()
    shared = torch.stack(list(map(extractor.over_subsets(features), masks)))
    slow, fast = between - started, time.perf_counter() - between
    megabytes = sum(values.nbytes for values in extractor.parameters()) / 1e6
    print(
        f"{len(masks)} subsets of {windows} windows, a {megabytes:.0f} MB extractor, {torch.get_num_threads()} threads"
    )
    print(f"a full pass each: {slow:.2f} s; csiray: {fast:.2f} s; ratio: {slow / fast:.1f}")
    print(f"largest difference: {(full - shared).abs().max():.1e}, in values up to {full.abs().max():.1f}")


if __name__ == "__main__":
    main()
