"""A trained clip network's layers and cost, measured on one clip."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from csiray.datasets.specs import InputSpec
from csiray.models.wicsnet import WiCSNet


@dataclass(frozen=True)
class Layer:
    name: str
    shape: tuple[int, ...]
    """Of its output for one clip."""
    stride: tuple[int, ...]
    """Along time and subcarriers; empty for a layer that has none."""
    parameters: int


@dataclass(frozen=True)
class Anatomy:
    layers: list[Layer]
    """The input, then each part of the `WiCSNet`."""
    parameters: int
    multiply_adds: int
    """Of the whole model's convolutions and matrix products, with every station present."""


def dissect(model: nn.Module, inputs: InputSpec) -> Anatomy | None:
    """None for a model with no `WiCSNet` in it."""
    network = next((module for module in model.modules() if isinstance(module, WiCSNet)), None)
    if network is None:
        return None
    layers: dict[str, Layer] = {}

    def note(name: str, module: nn.Module, arguments: Any, output: Tensor) -> None:
        layers.setdefault("input", Layer("input", tuple(arguments[0].shape[1:]), (), 0))
        layers[name] = Layer(name, tuple(output.shape[1:]), _stride(module), _parameters(module))

    parts = [(name, part) for name, part in network.named_children() if not isinstance(part, nn.Identity)]
    hooks = [part.register_forward_hook(partial(note, name)) for name, part in parts]
    stations = len(inputs.stations)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model(torch.zeros(1, stations, *inputs.shape), torch.ones(1, stations, dtype=torch.bool))
    for hook in hooks:
        hook.remove()
    return Anatomy(list(layers.values()), _parameters(model), counter.get_total_flops() // 2)


def _parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def _stride(part: nn.Module) -> tuple[int, ...]:
    first = next((module for module in part.modules() if isinstance(module, nn.Conv2d | nn.MaxPool2d)), None)
    if first is None:
        return ()
    # These layers run with time as their last axis.
    return (first.stride,) * 2 if isinstance(first.stride, int) else tuple(first.stride[::-1])
