"""Time one CPU training step of Wi-CSNet: the product's settings beside plain eager fp32.

    python benchmarks/wicsnet_step.py [--batch 32] [--shape 3 197 60] [--threads 1] [--cpu-time]

All variants start from the same weights, take the same batch and the chunked scan, and take turns, so that
a busy machine slows them alike.
"""

import argparse
import copy
import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

from csiray.models import WiCSNet

CLASSES = 12


def training_step(
    model: nn.Module, clips: Tensor, labels: Tensor, *, bf16: bool, channels_last: bool
) -> Callable[[], float]:
    """A function that takes one SGD step on its own copy of the model, and returns the loss."""
    layout = torch.channels_last if channels_last else torch.contiguous_format
    model = copy.deepcopy(model).to(memory_format=layout)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, fused=channels_last)

    def step() -> float:
        optimiser.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            logits = model(clips.contiguous(memory_format=layout))
        loss = nn.functional.cross_entropy(logits.float(), labels)
        loss.backward()
        optimiser.step()
        return loss.item()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--shape", type=int, nargs=3, default=[3, 197, 60], help="channels, time, subcarriers")
    parser.add_argument("--width", type=int, default=64)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cpu-time", action="store_true", help="count processor time, for a busy machine")
    options = parser.parse_args()

    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    model = WiCSNet(options.shape[0], CLASSES, width=options.width)
    batch = torch.randn(options.batch, *options.shape), torch.randint(CLASSES, (options.batch,))
    steps = {
        "plain eager fp32": training_step(model, *batch, bf16=False, channels_last=False),
        "fp32, channels-last": training_step(model, *batch, bf16=False, channels_last=True),
    }
    if torch.cpu._is_avx512_bf16_supported():
        steps["bf16, channels-last"] = training_step(model, *batch, bf16=True, channels_last=True)
    else:
        print("This processor has no bf16 instructions, so training stays in fp32.")

    clock = time.process_time if options.cpu_time else time.perf_counter
    first_losses = {name: step() for name, step in steps.items()}
    seconds: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(options.rounds):
        for name, step in steps.items():
            start = clock()
            step()
            seconds[name].append(clock() - start)

    print(f"torch {torch.__version__}, {options.threads} thread(s), {tuple(batch[0].shape)}, {clock.__name__}")
    print(f"{'':22}{'median s':>10}{'least':>8}{'most':>8}{'speed-up':>10}{'first loss':>12}")
    plain = statistics.median(seconds["plain eager fp32"])
    for name, times in seconds.items():
        median = statistics.median(times)
        spread = f"{min(times):8.3f}{max(times):8.3f}"
        print(f"{name:22}{median:10.3f}{spread}{plain / median:9.2f}x{first_losses[name]:12.4f}")


if __name__ == "__main__":
    main()
