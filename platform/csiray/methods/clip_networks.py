"""Wi-CSNet and its ablations as methods, and Wi-CSNet as the station encoder of CroSSL."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Generator, Tensor, nn

from csiray.config.run import Range
from csiray.methods.augmentations import keep_count
from csiray.methods.clip_augmentations import augment_clips
from csiray.methods.fusion import evidence_loss
from csiray.methods.method import Lesson, Method, Problem, Space
from csiray.methods.parts import (
    build_clip_encoder,
    build_clip_network,
    build_output,
    build_scaler,
    load_pretrained,
)
from csiray.methods.supervised import Supervised, train_network
from csiray.models.clip_input import StackedStations
from csiray.models.fusion import ClipEvidence
from csiray.models.scaler import ClipScaler
from csiray.models.sensors import Sensor
from csiray.training.loop import History
from csiray.training.team import Share

_DEFAULTS = {
    "train.optimizer": "nesterov",
    "train.epochs": 60,
    "train.batch_size": 32,
    "train.learning_rate": 0.08,
    "train.weight_decay": 2e-3,
    "train.label_smoothing": 0.1,
    # A few dozen validation clips would choose an epoch by luck, and the rate has fallen to zero by the last.
    "train.stop_on": "training",
}
# Section 5 of the paper. It names no decay of either kind.
_PAPER_RECIPE = {
    "train.optimizer": "sgd",
    "train.epochs": 150,
    "train.decay": "none",
    "train.weight_decay": 0.0,
    "train.label_smoothing": 0.0,
    "clip.erasing": 0.5,
    "clip.shift": 0.0,
    "clip.stretch": 0.0,
    "clip.gain": 0.0,
}
_SPACE: Space = {
    "train.learning_rate": Range(low=3e-3, high=0.2, log=True),
    "train.weight_decay": Range(low=1e-4, high=1e-2, log=True),
    "clip.shift": Range(low=0, high=0.4),
}


class AugmentedClips(Supervised):
    def views(self, samples: Sequence[Tensor], generator: Generator) -> Sequence[Tensor]:
        clips, present, target = super().views(samples, generator)
        return self.augment(clips, generator), present, target

    def augment(self, clips: Tensor, generator: Generator) -> Tensor:
        assert isinstance(self.sensor.scaler, ClipScaler)
        return augment_clips(clips, self.params.clip, self.sensor.scaler.change, generator)


@dataclass(frozen=True)
class ClipNetwork:
    """The parts that Table 7 removes one after another."""

    asymmetric: bool = True
    simam: bool = True
    cs_ssd: bool = True

    def method(self) -> Method:
        return Method(
            build=self.build,
            train=lambda sensor, lesson: train_network(AugmentedClips(sensor, None, lesson.problem.params), lesson),
            samples=("clips",),
            space=lambda problem: _SPACE,
            defaults=_DEFAULTS,
            paper_recipe=lambda target: _PAPER_RECIPE,
            paper_tuned=lambda target: {"train.learning_rate": 0.01},
        )

    def build(self, problem: Problem) -> Sensor:
        channels = problem.stations * problem.inputs.shape[0]
        network = build_clip_network(problem, channels, problem.target.shape[0], **vars(self))
        return Sensor(build_scaler(problem), StackedStations(network), nn.Identity(), build_output(problem))


class DrawnStations(AugmentedClips):
    """`fusion`'s loss on a few stations of each clip. They are augmented apart, and the others are never encoded."""

    def views(self, samples: Sequence[Tensor], generator: Generator) -> Sequence[Tensor]:
        clips, present, target = samples
        kept = keep_count(present, self.params.clip.stations, generator)
        drawn = (~kept).byte().argsort(dim=1, stable=True)[:, : self.params.clip.stations]
        clips = self.sensor.scaler(clips)[torch.arange(len(clips), device=clips.device)[:, None], drawn]
        return (
            self.augment(clips.flatten(0, 1)[:, None], generator).view(clips.shape),
            kept.gather(1, drawn),
            kept,
            target,
        )

    def loss(self, views: Sequence[Tensor], share: Share) -> Tensor:
        clips, heard, kept, target = views
        assert isinstance(self.sensor.extractor, ClipEvidence)
        each = self.sensor.extractor.each_kept(clips[heard], kept)
        return share.gather(evidence_loss(self, each, kept, kept, target)).mean()


def _build_joined(problem: Problem) -> Sensor:
    evidence = ClipEvidence(build_clip_encoder(problem), problem.stations, problem.target.shape[0])
    return Sensor(build_scaler(problem), evidence, nn.Identity(), build_output(problem))


def _train_joined(sensor: Sensor, lesson: Lesson) -> History:
    if lesson.pretrained:
        load_pretrained(sensor, lesson.pretrained, parts=("extractor.encoder",))
    return train_network(DrawnStations(sensor, None, lesson.problem.params), lesson)


CROSSL_WICSNET = Method(
    build=_build_joined,
    train=_train_joined,
    samples=("clips",),
    pretraining="crossl",
    space=lambda problem: _SPACE,
    defaults=_DEFAULTS
    | {
        "network.depth": 1,
        "network.width": 128,
        "pretrain.batch_size": 32,
        "pretrain.epochs": 2,
        # Half the clips of two stations each, and a loss of two terms: the steps are those of one station's network.
        "train.batch_size": 16,
        "train.learning_rate": 0.04,
        "train.weight_decay": 4e-3,
        "clip.mirror": 0.5,
        "clip.invert": 0.5,
        "clip.compand": 4.0,
    },
)
