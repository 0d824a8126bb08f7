"""Wi-CSNet and its ablations as methods, and Wi-CSNet as the station encoder of CroSSL."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Generator, Tensor, nn

from csiray.config.run import Range
from csiray.methods.augmentations import station_masking
from csiray.methods.clip_augmentations import augment_clips
from csiray.methods.method import Lesson, Method, Problem, Space
from csiray.methods.parts import (
    build_clip_network,
    build_extractor,
    build_head,
    build_output,
    build_scaler,
    load_pretrained,
)
from csiray.methods.supervised import Supervised, train_network
from csiray.models.clip_input import StackedStations
from csiray.models.sensors import Sensor
from csiray.training.loop import History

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
        return augment_clips(clips, self.params.clip, generator), present, target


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


def _build_joined(problem: Problem) -> Sensor:
    extractor = build_extractor(problem)
    return Sensor(build_scaler(problem), extractor, build_head(problem, "mlp", extractor.width), build_output(problem))


def _train_joined(sensor: Sensor, lesson: Lesson) -> History:
    if lesson.pretrained:
        load_pretrained(sensor, lesson.pretrained)
    return train_network(AugmentedClips(sensor, station_masking, lesson.problem.params), lesson)


CROSSL_WICSNET = Method(
    build=_build_joined,
    train=_train_joined,
    samples=("clips",),
    pretraining="crossl",
    space=lambda problem: _SPACE,
    defaults=_DEFAULTS | {"network.depth": 1, "network.width": 128, "pretrain.batch_size": 32, "pretrain.epochs": 10},
)
