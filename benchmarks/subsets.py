"""Every subset of 9 stations through the factory's feature extractor, with random weights and windows."""

import argparse
import time

import torch
from rows import compare, figure

from csiray.config import load_config
from csiray.evaluation.subsets import station_subsets
from csiray.models.encoders import MlpEncoder
from csiray.models.extractor import Extractor

STATIONS, FEATURES = 9, 208


@torch.inference_mode()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--windows", type=int, default=150)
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
    compare(f"{len(masks)} subsets of {windows} windows", fast, "a full pass for each", slow, "s", aim=3)
    figure("largest difference between the two", (full - shared).abs().max(), "")
    figure("largest value", full.abs().max(), "")


if __name__ == "__main__":
    main()
