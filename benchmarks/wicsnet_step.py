"""One step of SGD on a batch of shape (32, 3, 197, 60), in processor time on one thread. The variants start from the
same weights, use the chunked scan and take turns. Training takes bf16 where the processor has it, and otherwise fp32;
both are channels-last with fused SGD.
"""

import argparse
import copy
import statistics
import time
from collections.abc import Callable

import torch
from rows import compare, figure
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
    options = parser.parse_args()

    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    model = WiCSNet(options.shape[0], CLASSES, width=options.width)
    batch = torch.randn(options.batch, *options.shape), torch.randint(CLASSES, (options.batch,))
    precisions = ["fp32", "bf16"] if torch.cpu._is_avx512_bf16_supported() else ["fp32"]
    steps = {"plain": training_step(model, *batch, bf16=False, channels_last=False)}
    steps |= {name: training_step(model, *batch, bf16=name == "bf16", channels_last=True) for name in precisions}

    seconds: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(options.rounds + 1):
        for name, step in steps.items():
            start = time.process_time()
            step()
            seconds[name].append(time.process_time() - start)
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    *others, used = precisions
    compare(f"a Wi-CSNet training step in {used}", medians[used], "plain eager fp32", medians["plain"], "s")
    for name in others:
        figure(f"csiray's step in {name}", medians[name], "s")


if __name__ == "__main__":
    main()
