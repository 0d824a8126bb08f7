"""Wi-CSNet at batch 1 on one thread, in eager PyTorch and in ONNX Runtime. The network is untrained, and its clip is
124 by 52. Width 64 is the paper's. `csiray export` reports what int8 does to a trained model's accuracy.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from rows import compare, figure

from csiray.bundle.export import OnnxModel, to_int8, to_onnx
from csiray.models import WiCSNet
from csiray.models.clip_input import StackedStations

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


def measure(width: int, calls: int, threads: int) -> None:
    model = StackedStations(WiCSNet(1, _ESP_FI_CLASSES, width=width)).eval()
    features = np.random.default_rng(0).normal(size=(1, *_ESP_FI_SHAPE)).astype(np.float32)
    present = np.ones((1, 1), bool)
    graphs = {"fp32": to_onnx(model, _ESP_FI_SHAPE, {})}
    graphs["int8"] = to_int8(graphs["fp32"], features, present)
    tensors = torch.from_numpy(features), torch.from_numpy(present)
    steps: dict[str, Callable[[], object]] = {"eager": torch.inference_mode()(lambda: model(*tensors))}
    steps |= {name: partial(OnnxModel(graph, threads), features, present) for name, graph in graphs.items()}
    times_ms = medians_ms(steps, calls)
    compare(f"a clip in int8, width {width}", times_ms["int8"], "eager fp32", times_ms["eager"], "ms", aim=4)
    figure(f"ONNX in fp32, width {width}", times_ms["fp32"], "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=30)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--widths", type=int, nargs="+", default=[64, 16])
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    for width in options.widths:
        measure(width, options.calls, options.threads)


if __name__ == "__main__":
    main()
