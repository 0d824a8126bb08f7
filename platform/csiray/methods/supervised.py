"""Training a model's head on labels: a network online and end to end, a forest offline on frozen features."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Generator, Tensor

from csiray.config.params import Params
from csiray.evaluation.metrics import as_values
from csiray.evaluation.probe import Probe
from csiray.methods.augmentations import Augmentation, sometimes
from csiray.methods.forest import Forest
from csiray.methods.method import Lesson
from csiray.models.sensors import Sensor
from csiray.training.loop import History, Objective, derive_seed, fit
from csiray.training.team import Share

_PROBE_ROWS = {"regression": 2048, "classes": 2048, "pictures": 256}
_EMBEDDING_ROWS = 4096


class Supervised(Objective):
    """Equations 20 and 21."""

    def __init__(self, sensor: Sensor, augmentation: Augmentation | None, params: Params) -> None:
        super().__init__()
        self.sensor = sensor
        self.augmentation = augmentation
        self.params = params

    def views(self, samples: Sequence[Tensor], generator: Generator) -> Sequence[Tensor]:
        features, present, target = self.sensor.scaler(samples[0]), *samples[1:]
        if self.augmentation:
            features, present = sometimes(self.augmentation, features, present, self.params, generator)
        return features, present, target

    def loss(self, views: Sequence[Tensor], share: Share) -> Tensor:
        features, present, target = views
        assert self.sensor.output is not None
        raw = self.sensor.head(self.sensor.extractor(features, present))
        return share.gather(self.sensor.output.loss(raw, target)).mean()


def train_network(
    objective: Supervised, lesson: Lesson, name: str = "train", samples: Sequence[Tensor] | None = None
) -> History:
    """Fit on `samples`, by default the lesson's features, presence and targets."""
    sensor, target, schedule = objective.sensor, lesson.problem.target, lesson.problem.params.train
    assert sensor.output is not None
    if not lesson.adapting:
        sensor.scaler.fit(*lesson.training_inputs)
        sensor.output.fit(lesson.tensors()[2])
    validate = None
    if lesson.validation and schedule.stop_on == "validation":
        validate = partial(Probe(lesson.validation, target.shape, _PROBE_ROWS[target.kind]).error, sensor)
    samples = samples or lesson.tensors()
    return fit(name, objective, samples, schedule, seed=lesson.seed, worker=lesson.worker, validate=validate)


def train_head(sensor: Sensor, lesson: Lesson, augmentation: Augmentation | None, name: str = "train") -> History:
    if not isinstance(sensor.head, Forest):
        return train_network(Supervised(sensor, augmentation, lesson.problem.params), lesson, name)
    params, (features, present, target) = lesson.problem.params, lesson.tensors()
    if not lesson.adapting:
        sensor.scaler.fit(*lesson.training_inputs)
    generator = torch.Generator().manual_seed(derive_seed(lesson.seed))
    copies = [(sensor.scaler(features), present)]
    if augmentation:
        copies += [augmentation(*copies[0], params, generator) for _ in range(params.augment.copies)]
    sensor.eval()
    with torch.no_grad():
        embeddings = [
            sensor.extractor(*batch)
            for copy in copies
            for batch in zip(*(part.split(_EMBEDDING_ROWS) for part in copy), strict=True)
        ]
    values = as_values(target, lesson.problem.target.shape).repeat(len(copies), 1)
    sensor.head.fit(torch.cat(embeddings), values, params.head, lesson.seed)
    return []
