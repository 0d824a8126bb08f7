"""Workers that share each batch, and still compute exactly what one worker would."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, distributed, nn


@dataclass(frozen=True)
class Team:
    """This worker's place in the default process group. The default is a worker on its own."""

    rank: int = 0
    size: int = 1

    def share(self, samples: int) -> "Share":
        """This worker's part of a batch. Parts differ by one sample at most, and none is dropped."""
        return Share(self, samples, slice(samples * self.rank // self.size, samples * (self.rank + 1) // self.size))

    def sum_gradients(self, parameters: Iterable[Tensor]) -> None:
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        if self.size > 1:
            flat = torch.cat([gradient.flatten() for gradient in gradients])
            distributed.all_reduce(flat)
            for gradient, total in zip(gradients, flat.split([g.numel() for g in gradients]), strict=True):
                gradient.copy_(total.view(gradient.shape))

    def agree(self, value: float, device: torch.device) -> float:
        """The first worker's value, so that all take the same decision whatever their rounding."""
        if self.size == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=device)
        distributed.broadcast(shared, src=0)
        return shared.item()

    @contextmanager
    def pooled_batch_norm(self, module: nn.Module) -> Iterator[None]:
        """Make batch normalisation span all workers. PyTorch's `SyncBatchNorm` needs a GPU."""
        kinds = (nn.BatchNorm1d, nn.BatchNorm2d)
        layers = [layer for layer in module.modules() if isinstance(layer, kinds) and self.size > 1]
        for layer in layers:
            vars(layer)["forward"] = partial(_pooled_batch_norm, layer)
        try:
            yield
        finally:
            for layer in layers:
                del vars(layer)["forward"]


@dataclass(frozen=True)
class Share:
    team: Team
    samples: int
    rows: slice

    def gather(self, mine: Tensor) -> Tensor:
        """The whole batch's values, from each worker's rows.

        Gradients flow to this worker's rows alone. Every worker computes the same loss from the result, so the
        sum of their parameter gradients is the whole batch's gradient.
        """
        if self.team.size == 1:
            return mine
        whole = mine.new_zeros(self.samples, *mine.shape[1:])
        whole[self.rows] = mine.detach()
        distributed.all_reduce(whole)
        return torch.cat([whole[: self.rows.start], mine, whole[self.rows.stop :]])


class _Sum(torch.autograd.Function):
    """A sum over workers, each of which goes on to use it for its own rows."""

    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _Sum.forward(context, gradient)


def _pooled_batch_norm(layer: Any, values: Tensor) -> Tensor:
    if not layer.training:
        return type(layer).forward(layer, values)
    exact = values.to(layer.weight.dtype)
    variance, mean = (part.double() for part in torch.var_mean(exact, [0, *range(2, exact.ndim)], correction=0))
    own_count = values.numel() // values.shape[1]
    count, total, squares = _Sum.apply(own_count * torch.stack([torch.ones_like(mean), mean, variance + mean**2]))
    mean = total / count
    variance = (squares / count - mean**2).clamp(min=0)
    with torch.no_grad():
        layer.running_mean.lerp_(mean.to(exact.dtype), layer.momentum)
        layer.running_var.lerp_((variance * count / (count - 1)).to(exact.dtype), layer.momentum)
        layer.num_batches_tracked += 1
    shape = (-1, *[1] * (values.ndim - 2))
    scale = layer.weight * (variance + layer.eps).rsqrt().to(exact.dtype)
    centered = exact - mean.to(exact.dtype).view(shape)
    return torch.addcmul(layer.bias.view(shape), centered, scale.view(shape)).to(values.dtype)
