"""Wi-CSNet at batch 1: eager PyTorch in fp32, beside ONNX Runtime in fp32 and in int8.

    python benchmarks/export.py [RUN] [--calls 30] [--threads 1]

With a run, its bundle is timed and its validation accuracy compared. Without one, the network is untrained and has
ESP-Fi's input, which gives the speed alone.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

import csiray
from csiray.bundle.export import OnnxModel, to_int8, to_onnx
from csiray.models import WiCSNet
from csiray.models.clip_input import StackedStations
from csiray.serving.edge import describe_export, export_bundle

_ESP_FI_SHAPE, _ESP_FI_CLASSES = (1, 1, 124, 52), 7


def medians_ms(steps: dict[str, Callable[[], object]], calls: int) -> dict[str, float]:
    """The steps take turns in short rounds, so that a busy moment falls on all of them."""
    times_s: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(-(-calls // 5)):
        for name, step in steps.items():
            step()
            for _ in range(5):
                started_s = time.perf_counter()
                step()
                times_s[name].append(time.perf_counter() - started_s)
    return {name: float(np.median(own)) * 1000 for name, own in times_s.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", nargs="?")
    parser.add_argument("--calls", type=int, default=30)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--width", type=int, default=64, help="of the untrained network")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    if options.run:
        predictor = csiray.load(options.run)
        model, shape = predictor.model, (len(predictor.stations), *predictor.inputs.shape)
    else:
        model, shape = StackedStations(WiCSNet(1, _ESP_FI_CLASSES, width=options.width)).eval(), _ESP_FI_SHAPE
    features = np.random.default_rng(0).normal(size=(1, *shape)).astype(np.float32)
    present = np.ones((1, shape[0]), bool)
    graphs = {"ONNX fp32": to_onnx(model, shape, {})}
    if options.run:
        with tempfile.TemporaryDirectory() as folder:
            print(describe_export(export_bundle(options.run, f"{folder}/model.onnx", int8=True)))
            graphs["ONNX int8"] = Path(folder, "model.onnx").read_bytes()
    else:
        graphs["ONNX int8"] = to_int8(graphs["ONNX fp32"], features, present)

    tensors = torch.from_numpy(features), torch.from_numpy(present)
    steps: dict[str, Callable[[], object]] = {"eager fp32": torch.inference_mode()(lambda: model(*tensors))}
    steps |= {name: partial(OnnxModel(graph, options.threads), features, present) for name, graph in graphs.items()}
    times_ms = medians_ms(steps, options.calls)
    print(f"One sample of shape {shape}, on {options.threads} thread(s):")
    for name, median_ms in times_ms.items():
        size = f"{len(graphs[name]) / 2**20:6.1f} MiB" if name in graphs else ""
        print(f"{name:11} {median_ms:8.2f} ms {times_ms['eager fp32'] / median_ms:5.1f}x {size}")


if __name__ == "__main__":
    main()
