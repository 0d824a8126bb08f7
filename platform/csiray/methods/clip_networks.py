"""Wi-CSNet and its ablations as methods."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Generator, Tensor, nn

from csiray.config.run import Range
from csiray.methods.clip_augmentations import random_erasing
from csiray.methods.method import Lesson, Method, Problem, Space
from csiray.methods.parts import build_output
from csiray.methods.supervised import Supervised, train_network
from csiray.models.clip_input import ClipScaler, StackedStations
from csiray.models.sensors import Sensor
from csiray.models.wicsnet import WiCSNet
from csiray.training.loop import History

_DEFAULTS = {
    "train.optimizer": "sgd",
    "train.epochs": 40,
    "train.batch_size": 16,
    "train.learning_rate": 0.05,
    "train.weight_decay": 2e-3,
    "train.label_smoothing": 0.1,
}
# Section 5 of the paper. It names no decay of either kind.
_PAPER_RECIPE = {
    "train.epochs": 150,
    "train.batch_size": 32,
    "train.decay": "none",
    "train.weight_decay": 0.0,
    "train.label_smoothing": 0.0,
    "train.stop_on": "training",
    "clip.remove_static": False,
    "clip.erasing": 0.5,
}
_SPACE: Space = {
    "train.learning_rate": Range(low=3e-3, high=0.2, log=True),
    "train.weight_decay": Range(low=1e-4, high=1e-2, log=True),
    "clip.erasing": Range(low=0, high=1),
}


class AugmentedClips(Supervised):
    def views(self, samples: Sequence[Tensor], generator: Generator) -> Sequence[Tensor]:
        clips, present, target = super().views(samples, generator)
        stacked = random_erasing(clips.flatten(1, 2), generator, self.params.clip.erasing)
        return stacked.unflatten(1, clips.shape[1:3]), present, target


@dataclass(frozen=True)
class ClipNetwork:
    """The parts that Table 7 removes one after another."""

    asymmetric: bool = True
    simam: bool = True
    cs_ssd: bool = True

    def method(self) -> Method:
        return Method(
            build=self.build,
            train=train_clips,
            samples=("clips",),
            space=lambda problem: _SPACE,
            defaults=_DEFAULTS,
            paper_recipe=lambda target: _PAPER_RECIPE,
            paper_tuned=lambda target: {"train.learning_rate": 0.01},
        )

    def build(self, problem: Problem) -> Sensor:
        stations, channels, clip = problem.stations, problem.inputs.shape[0], problem.params.clip
        network = WiCSNet(
            stations * channels,
            problem.target.shape[0],
            reverse_scans=clip.reverse_scans,
            width=clip.width,
            **vars(self),
        )
        scaler = ClipScaler(stations, channels, remove_static=clip.remove_static)
        return Sensor(scaler, StackedStations(network), nn.Identity(), build_output(problem))


def train_clips(sensor: Sensor, lesson: Lesson) -> History:
    assert isinstance(sensor.scaler, ClipScaler)
    sensor.scaler.fit(*lesson.training_inputs)
    return train_network(AugmentedClips(sensor, None, lesson.problem.params), lesson)
