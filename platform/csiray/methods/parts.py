"""The parts of window models, sized for a problem."""

from torch import nn

from csiray.methods.forest import Forest
from csiray.methods.method import Problem
from csiray.models.encoders import ENCODERS
from csiray.models.extractor import Extractor
from csiray.models.heads import PictureDecoder, mlp_head
from csiray.models.outputs import Classes, Output, Pictures, Regression
from csiray.models.scaler import Scaler
from csiray.models.sensors import Autoencoder
from csiray.plugins import lookup


def build_scaler(problem: Problem) -> Scaler:
    return Scaler(problem.stations, problem.features, raw=problem.params.network.missing == "zeros")


def build_extractor(problem: Problem) -> Extractor:
    network = problem.params.network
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
