"""The parts of models, sized for a problem."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from csiray.methods.forest import Forest
from csiray.methods.method import Problem
from csiray.models.clip_input import EachStation
from csiray.models.encoders import ENCODERS
from csiray.models.extractor import Extractor
from csiray.models.heads import PictureDecoder, mlp_head
from csiray.models.outputs import Classes, Output, Pictures, Regression
from csiray.models.scaler import Scaler
from csiray.models.sensors import Autoencoder
from csiray.models.wicsnet import WiCSNet
from csiray.plugins import lookup


def build_scaler(problem: Problem) -> Scaler:
    raw = problem.params.network.missing == "zeros" and not problem.inputs.clip
    return Scaler(problem.stations, problem.inputs.shape, raw=raw)


def build_clip_network(problem: Problem, channels: int, classes: int, **parts: Any) -> WiCSNet:
    clip = problem.params.clip
    network = WiCSNet(channels, classes, reverse_scans=clip.reverse_scans, width=clip.width, **parts)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def build_extractor(problem: Problem) -> Extractor:
    network = problem.params.network
    if problem.inputs.clip:
        encoder: nn.Module = EachStation(build_clip_network(problem, problem.inputs.shape[0], 1))
    else:
        encoder = lookup(ENCODERS, network.encoder, "encoder")(
            problem.stations, problem.features, network.encoder_width, network.depth, network.dropout
        )
    return Extractor(
        encoder, problem.stations, network.width, network.depth, network.dropout, zeros=network.missing == "zeros"
    )


def build_autoencoder(problem: Problem) -> Autoencoder:
    return Autoencoder(build_extractor(problem), problem.stations, problem.features, problem.params.network.dropout)


def build_output(problem: Problem) -> Output:
    target = problem.target
    if target.kind == "classes":
        return Classes(target.shape, problem.params.train.label_smoothing)
    return Pictures(target.shape) if target.kind == "pictures" else Regression(target.shape)


def build_head(problem: Problem, kind: str, embedding: int) -> nn.Module:
    target, width = problem.target, problem.params.head.width
    if kind == "forest":
        return Forest()
    return PictureDecoder(embedding, width, target.size) if target.size else mlp_head(embedding, width, target.shape[0])


def load_pretrained(module: nn.Module, pretrained: Mapping[str, Tensor]) -> None:
    """Copy in the parts that `module` shares with a pre-training objective."""
    for name, part in module.named_children():
        if name in ("extractor", "decoder"):
            prefix = f"{name}."
            part.load_state_dict(
                {key.removeprefix(prefix): value for key, value in pretrained.items() if key.startswith(prefix)}
            )
