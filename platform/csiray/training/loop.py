"""The training loop that Tune trials and Train workers both run."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from csiray import storage
from csiray.config.params import ScheduleParams
from csiray.datasets import paging
from csiray.training.checkpoints import Checkpoint
from csiray.training.team import Share, Team

History = list[dict[str, float]]
"""An entry an epoch: its mean `loss`, and its `validation` error if there is one."""

_WARMUP_SHARE = 0.1
_SGD_MOMENTUM = 0.9
_DEVICE_MEMORY_SHARE = 0.4


class DivergedError(ArithmeticError):
    """The loss is no longer a number."""


class Objective(nn.Module):
    """The networks that a fit changes, and the loss that changes them."""

    def views(self, samples: Sequence[Tensor], generator: torch.Generator) -> Sequence[Tensor]:
        """Draw all of a batch's masks and noise. Every worker does so for the whole batch, then takes its rows."""
        return samples

    def loss(self, views: Sequence[Tensor], share: Share) -> Tensor:
        """The whole batch's loss from this worker's rows, by way of `share.gather`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Worker:
    """Where a fit runs, and who hears of its progress. Only `team` can change the result, by rounding and dropout."""

    team: Team = field(default_factory=Team)
    device: str = "cpu"
    checkpoints: str | None = None
    """A folder for checkpoints."""
    checkpoint_interval_s: float = 30.0
    on_epoch: Callable[[str, History, int], None] = lambda name, history, epochs: None
    """Called with the fit's name, its history so far and its most epochs."""


def derive_seed(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1, np.uint64)[0] >> 1)


@contextmanager
def seeded(*parts: int) -> Iterator[None]:
    """Seed PyTorch's global generator, which initialisation and dropout use, and put it back afterwards."""
    with torch.random.fork_rng(devices=[torch.cuda.current_device()] if torch.cuda.is_initialized() else []):
        torch.manual_seed(derive_seed(*parts))
        yield


def fit(
    name: str,
    objective: Objective,
    samples: Sequence[Tensor],
    schedule: ScheduleParams,
    *,
    seed: int,
    worker: Worker,
    validate: Callable[[], float] | None = None,
) -> History:
    """Train on `samples`, tensors with a row a sample. Leaves `objective` on the CPU in evaluation mode.

    With `validate`, stopping watches its error and the best epoch is kept. Without, it watches the loss and the
    last epoch is kept.
    """
    device, team = torch.device(worker.device), worker.team
    objective.to(device)
    samples = _place(samples, device)
    optimizer = _optimizer(objective, schedule)
    checkpoint = Checkpoint(
        worker.checkpoints and storage.join(worker.checkpoints, f"{name}.pt"), worker.checkpoint_interval_s
    )
    state: dict[str, Any] = checkpoint.load() or {"history": [], "best": None}
    history: History = state["history"]
    if history:
        objective.load_state_dict(state["weights"])
        optimizer.load_state_dict(state["optimizer"])
    watched = "validation" if validate else "loss"
    with team.pooled_batch_norm(objective):
        while len(history) < schedule.epochs and _since_best(history, watched) < (schedule.patience or math.inf):
            with seeded(seed, len(history), team.rank):
                loss = _epoch(objective, samples, optimizer, schedule, seed, len(history), team, device)
            entry = {"loss": team.agree(loss, device)}
            objective.eval()
            if validate:
                entry["validation"] = team.agree(validate(), device)
            if not all(map(math.isfinite, entry.values())):
                raise DivergedError(f"{name} diverged in epoch {len(history) + 1}. Lower its learning_rate.")
            history.append(entry)
            if validate and _since_best(history, watched) == 0:
                state["best"] = {key: value.clone() for key, value in objective.state_dict().items()}
            if team.rank == 0:
                checkpoint.save_if_due(state | {"weights": objective.state_dict(), "optimizer": optimizer.state_dict()})
                worker.on_epoch(name, history, schedule.epochs)
    if state["best"]:
        objective.load_state_dict(state["best"])
    objective.cpu().eval().zero_grad()
    return history


def uses_bf16(precision: str, device: torch.device) -> bool:
    """Emulated bf16 is slower than fp32, so `auto` takes it only where the hardware has it."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _epoch(
    objective: Objective,
    samples: Sequence[Tensor],
    optimizer: torch.optim.Optimizer,
    schedule: ScheduleParams,
    seed: int,
    epoch: int,
    team: Team,
    device: torch.device,
) -> float:
    objective.train()
    generator = torch.Generator().manual_seed(derive_seed(seed, epoch))
    batches = _batches(len(samples[0]), schedule, generator)
    bf16 = uses_bf16(schedule.precision, device)
    total = torch.zeros((), device=device)
    for step, rows in enumerate(batches):
        optimizer.param_groups[0]["lr"] = _learning_rate(
            schedule, (epoch + (step + 0.5) / len(batches)) / schedule.epochs
        )
        share = team.share(len(rows))
        batch = [_select(values, rows).to(device) for values in samples]
        views = [view[share.rows] for view in objective.views(batch, generator)]
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
            loss = objective.loss(views, share)
        optimizer.zero_grad()
        loss.backward()
        team.sum_gradients(objective.parameters())
        optimizer.step()
        total += loss.detach()
    return total.item() / len(batches)


def _select(values: Tensor, rows: Tensor) -> Tensor:
    if values.is_cpu:
        paging.prefetch(values.numpy(), rows.numpy())
    return values.index_select(0, rows.to(values.device))


def _batches(samples: int, schedule: ScheduleParams, generator: torch.Generator) -> list[Tensor]:
    """Batches of nearly equal size, so that the last is never too small for batch statistics."""
    steps = max(1, min(math.ceil(samples / schedule.batch_size), samples // 2))
    batches: list[Tensor] = []
    while len(batches) < max(schedule.min_steps, 1):
        order = torch.randperm(samples, generator=generator)
        batches += (order if samples > 1 else order.repeat(2)).tensor_split(steps)
    return batches


def _learning_rate(schedule: ScheduleParams, progress: float) -> float:
    if schedule.decay == "none":
        return schedule.learning_rate
    return schedule.learning_rate * min(progress / _WARMUP_SHARE, 1) * (1 + math.cos(math.pi * progress)) / 2


def _optimizer(objective: Objective, schedule: ScheduleParams) -> torch.optim.Optimizer:
    parameters = [parameter for parameter in objective.parameters() if parameter.requires_grad]
    rate, decay = schedule.learning_rate, schedule.weight_decay
    if schedule.optimizer == "adam":
        return torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True)
    nesterov = schedule.optimizer == "nesterov"
    return torch.optim.SGD(parameters, rate, _SGD_MOMENTUM, weight_decay=decay, nesterov=nesterov, fused=True)


def _since_best(history: History, watched: str) -> int:
    return len(history) - 1 - int(np.argmin([entry[watched] for entry in history])) if history else 0


def _place(samples: Sequence[Tensor], device: torch.device) -> Sequence[Tensor]:
    """Keep the samples on the GPU if they fit there comfortably."""
    size = sum(values.nbytes for values in samples)
    if device.type == "cuda" and size < _DEVICE_MEMORY_SHARE * torch.cuda.mem_get_info(device)[0]:
        return [values.to(device) for values in samples]
    return samples
