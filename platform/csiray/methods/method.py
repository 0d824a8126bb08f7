"""What a method is, and what it is given to learn from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import torch
from torch import Tensor

from csiray.config.params import Params
from csiray.config.run import Range
from csiray.datasets.specs import InputSpec, TargetSpec
from csiray.datasets.store import Samples
from csiray.models.base import Model
from csiray.training.loop import History, Worker

Space = dict[str, Range | list[Any]]


@dataclass(frozen=True)
class Problem:
    """All that is needed to build a model, before training or when loading one."""

    inputs: InputSpec
    target: TargetSpec
    params: Params

    @property
    def stations(self) -> int:
        return len(self.inputs.stations)

    @property
    def features(self) -> int:
        return self.inputs.shape[0]


@dataclass(frozen=True)
class Lesson:
    """What one fit learns from. It holds nothing of the test split."""

    problem: Problem
    labeled: Samples
    """The share of the training split whose labels may be used."""
    training_inputs: tuple[Tensor, Tensor]
    """Features and presence of the whole training split, for statistics that need no labels."""
    unlabeled: Callable[[], Samples]
    """Loads the training split's unlabelled windows."""
    validation: Samples | None
    """None when refitting on all the data."""
    pretrained: Mapping[str, Tensor] | None
    """The state of the method's pre-training objective."""
    seed: int
    worker: Worker
    adapting: bool = False
    """The model is trained already, and keeps the statistics that it took from its first data."""

    def tensors(self) -> list[Tensor]:
        """Features, presence and targets of the labelled samples."""
        return list(map(torch.from_numpy, (self.labeled.features, self.labeled.present, self.labeled.target)))


@dataclass(frozen=True, kw_only=True)
class Method:
    build: Callable[[Problem], Model]
    """An untrained model. Everything that it learns must be in its `state_dict`."""
    train: Callable[[Any, Lesson], History]
    """Trains that model in place."""
    samples: tuple[Literal["windows", "clips"], ...] = ("windows",)
    window_features: tuple[str, ...] | None = ("amplitude",)
    """Its features where `data.window.features` names none. None takes another method's."""
    pretraining: str | None = None
    """An entry of `OBJECTIVES`, run on the unlabelled windows first."""
    space: Callable[[Problem], Space] = lambda problem: {}
    """What a sweep searches, given the starting values."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Dotted parameters that differ from `Params`' own defaults."""
    paper_recipe: Callable[[TargetSpec], Mapping[str, Any]] = lambda target: {}
    """What its paper fixes. `protocol: paper` applies these and does not search them."""
    paper_tuned: Callable[[TargetSpec], Mapping[str, Any]] = lambda target: {}
    """What its paper's search found: the first trial of a sweep, and the start under `protocol: paper`."""
    shares_batches: Callable[[Problem], bool] = lambda problem: True
    """Whether several workers can share one fit."""
