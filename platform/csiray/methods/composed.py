"""The CroSSL paper's methods, each composed from a pre-training, an augmentation and a head."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csiray.config.run import Range
from csiray.datasets.specs import TargetSpec
from csiray.datasets.store import Samples
from csiray.errors import InputError
from csiray.methods.augmentations import Augmentation, station_masking
from csiray.methods.method import Lesson, Method, Problem, Space
from csiray.methods.parts import (
    build_autoencoder,
    build_extractor,
    build_head,
    build_output,
    build_scaler,
    load_pretrained,
)
from csiray.methods.pretraining import OBJECTIVES
from csiray.methods.supervised import train_head
from csiray.models.base import Model
from csiray.models.extractor import Concatenation
from csiray.models.sensors import Ensemble, Inpainting, Sensor
from csiray.training.loop import History

_NETWORK_SPACE: Space = {
    "train.learning_rate": Range(low=1e-5, high=2e-2, log=True),
    "train.weight_decay": Range(low=1e-3, high=1, log=True),
}
_FOREST_SPACE: Space = {"head.leaf_size": Range(low=1, high=16, log=True)}


@dataclass(frozen=True)
class Composition:
    pretraining: str | None = None
    augmentation: Augmentation | None = None
    encodes: bool = False
    """Put the head on an extractor: the pre-trained one, or a random one if there is no pre-training."""
    inpaints: bool = False
    """Use the pre-trained autoencoder to fill in missing stations."""

    def method(self) -> Method:
        return Method(
            build=self.build,
            train=self.train,
            pretraining=self.pretraining,
            space=self.space,
            paper_recipe=self.paper_recipe,
            paper_tuned=self.paper_tuned,
            shares_batches=lambda problem: self.head(problem) != "forest",
        )

    def head(self, problem: Problem) -> str:
        kind, pictures = problem.params.head.kind, problem.target.kind == "pictures"
        if kind == "auto":
            return "cnn" if pictures else "mlp" if self.encodes else "forest"
        if (kind == "cnn") != pictures:
            raise InputError(f"head.kind: {kind!r} cannot predict {problem.target.kind}. Use 'auto'.")
        return kind

    def build(self, problem: Problem) -> Sensor:
        kind = self.head(problem)
        flags = problem.params.network.missing == "mask"
        plain = kind == "forest" and not self.encodes
        inner = Concatenation(problem.stations, problem.features, flags=flags) if plain else build_extractor(problem)
        extractor: Model = Inpainting(build_autoencoder(problem), inner) if self.inpaints else inner
        output = None if kind == "forest" else build_output(problem)
        return Sensor(build_scaler(problem), extractor, build_head(problem, kind, inner.width), output)

    def train(self, sensor: Sensor, lesson: Lesson, name: str = "train") -> History:
        if lesson.pretrained:
            source = sensor.extractor.autoencoder if isinstance(sensor.extractor, Inpainting) else sensor
            load_pretrained(source, lesson.pretrained)
        return train_head(sensor, lesson, self.augmentation, name)

    def space(self, problem: Problem) -> Space:
        """The kind of head is not searched: each kind has settings that would do nothing in the other's trials."""
        space = dict(OBJECTIVES[self.pretraining].space) if self.pretraining else {}
        space |= _FOREST_SPACE if self.head(problem) == "forest" else _NETWORK_SPACE
        if self.augmentation is station_masking:
            space["augment.mask_rate"] = Range(low=0.3, high=0.8)
        return space

    def paper_recipe(self, target: TargetSpec) -> dict[str, Any]:
        """Sections IV-A and IV-B, or for pictures V-A and V-B."""
        pictures = target.kind == "pictures"
        return {
            "network.missing": "zeros",
            "network.dropout": 0.3,
            "network.encoder": "mlp" if pictures and self.pretraining == "crossl" else "identity",
            "pretrain.decay": "none",
            "pretrain.patience": 10,
            "augment.mask_rate": 0.5,
            "augment.probability": 0.5,
            "augment.copies": 1,
            "head.kind": "cnn" if pictures else "forest",
            "head.leaf_size": 1,
            "train.decay": "none",
            "train.patience": 10,
            "train.stop_on": "training",
            "train.weight_decay": 0.0,
        }

    def paper_tuned(self, target: TargetSpec) -> dict[str, Any]:
        found = OBJECTIVES[self.pretraining] if self.pretraining else None
        if target.kind == "pictures":
            return {"train.learning_rate": 2.0e-5} | (found.factory if found else {})
        return found.office if found else {}


def ensemble_of(composition: Composition) -> Method:
    """One such model for each station, trained on that station alone."""

    def build(problem: Problem) -> Ensemble:
        return Ensemble(composition.build(_alone(problem, station)) for station in range(problem.stations))

    def train(ensemble: Ensemble, lesson: Lesson) -> History:
        history: History = []
        # The members' curves follow each other, so a sweep cannot compare them epoch by epoch.
        for station, member in enumerate(ensemble.members):
            assert isinstance(member, Sensor)
            labeled = _heard(lesson.labeled, station)
            features, present = (part[:, [station]] for part in lesson.training_inputs)
            own = replace(
                lesson,
                problem=_alone(lesson.problem, station),
                # A station with no labelled window learns the labels' mean from its zeros.
                labeled=labeled or _column(lesson.labeled, station),
                training_inputs=(features, present),
                validation=lesson.validation and _heard(lesson.validation, station),
            )
            history += composition.train(member, own, f"station{station}")
        return history

    return replace(composition.method(), build=build, train=train)


def _alone(problem: Problem, station: int) -> Problem:
    return replace(problem, inputs=problem.inputs.model_copy(update={"stations": (problem.inputs.stations[station],)}))


def _column(samples: Samples, station: int) -> Samples:
    return replace(samples, features=samples.features[:, [station]], present=samples.present[:, [station]])


def _heard(samples: Samples, station: int) -> Samples:
    return _column(samples, station).take(np.flatnonzero(samples.present[:, station]))
