"""The parts of models, sized for a problem."""

from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from csiray.config.clips import ClipConfig
from csiray.features.clips import clip_shape
from csiray.methods.forest import Forest
from csiray.methods.method import Problem
from csiray.models.clip_input import EachStation
from csiray.models.encoders import ENCODERS
from csiray.models.extractor import Extractor
from csiray.models.heads import PictureDecoder, mlp_head
from csiray.models.outputs import Classes, Output, Pictures, Regression
from csiray.models.scaler import ClipScaler, Scaler
from csiray.models.sensors import Autoencoder
from csiray.models.wicsnet import WiCSNet
from csiray.plugins import lookup


def build_scaler(problem: Problem) -> Scaler:
    if problem.inputs.clip:
        change = _change_channels(problem.inputs.clip, problem.inputs.shape[0])
        return ClipScaler(problem.stations, problem.inputs.shape, change, problem.params.clip.compand)
    return Scaler(problem.stations, problem.inputs.shape, raw=problem.params.network.missing == "zeros")


def _change_channels(clip: ClipConfig, channels: int) -> slice:
    """A clip holds its maps one after another, `amplitude` and then `change`, with as many channels for each."""
    features = clip.features or ()
    per_map = channels // clip_shape(1, 1, clip.model_copy(update={"channels": "one"}))[0]
    start = per_map * ("amplitude" in features)
    return slice(start, start + per_map * ("change" in features))


def build_clip_network(problem: Problem, channels: int, classes: int, **parts: Any) -> WiCSNet:
    clip = problem.params.clip
    network = WiCSNet(channels, classes, reverse_scans=clip.reverse_scans, width=clip.width, **parts)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def build_clip_encoder(problem: Problem) -> EachStation:
    return EachStation(build_clip_network(problem, problem.inputs.shape[0], 1))


def build_extractor(problem: Problem) -> Extractor:
    network = problem.params.network
    if problem.inputs.clip:
        encoder: nn.Module = build_clip_encoder(problem)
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


def load_pretrained(
    module: nn.Module, pretrained: Mapping[str, Tensor], parts: Collection[str] = ("extractor", "decoder")
) -> None:
    """Copy in those of a pre-training objective's `parts` that `module` has too."""
    for name, part in module.named_modules():
        if name in parts:
            prefix = f"{name}."
            part.load_state_dict(
                {key.removeprefix(prefix): value for key, value in pretrained.items() if key.startswith(prefix)}
            )
