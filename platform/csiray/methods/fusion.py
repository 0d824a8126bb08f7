"""`fusion`, csiray's own method for windows. `docs/results.md` shows what each of its ideas adds."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import torch
from torch import Generator, Tensor, nn

from csiray.config.data import WindowFeature
from csiray.config.params import Params
from csiray.config.run import Range
from csiray.datasets import paging
from csiray.features.windows import to_ns
from csiray.methods.augmentations import keep_uniform_count, mask_stations
from csiray.methods.label_spreading import spread_labels
from csiray.methods.method import Lesson, Method, Problem, Space
from csiray.methods.parts import build_output
from csiray.methods.supervised import Supervised, train_network
from csiray.models.fusion import AnchorMap, Evidence, WindowEvidence
from csiray.models.heads import PictureDecoder
from csiray.models.scaler import Scaler
from csiray.models.sensors import Sensor
from csiray.training.loop import History
from csiray.training.team import Share


class Fusing(Supervised):
    """The loss of a random subset of the stations, plus that of each station alone."""

    def __init__(self, sensor: Sensor, params: Params, targets: Tensor) -> None:
        super().__init__(sensor, None, params)
        self.targets = targets

    def views(self, samples: Sequence[Tensor], generator: Generator) -> Sequence[Tensor]:
        features, present, rows = super().views(samples, generator)
        target = self.targets[rows.cpu()].to(rows.device)
        return features, present, self._subset(present, generator), target

    def loss(self, views: Sequence[Tensor], share: Share) -> Tensor:
        features, present, subset, target = views
        assert isinstance(self.sensor.extractor, Evidence)
        each = self.sensor.extractor.each(features)
        return share.gather(evidence_loss(self, each, present, subset, target)).mean()

    def _subset(self, present: Tensor, generator: Generator) -> Tensor:
        if self.params.fusion.subsets == "independent":
            return mask_stations(present, self.params.augment.mask_rate, generator, keep_one=True)
        return keep_uniform_count(present, generator) if self.params.fusion.subsets == "uniform" else present


def evidence_loss(objective: Supervised, each: Tensor, present: Tensor, subset: Tensor, target: Tensor) -> Tensor:
    """For each sample, the loss of the subset's pooled evidence, plus the mean loss of a present station alone."""
    head, output, solo_weight = objective.sensor.head, objective.sensor.output, objective.params.fusion.solo_weight
    assert output is not None
    loss = output.loss(head(Evidence.pool(each, subset)), target)
    # Decoding a picture for every station would cost several times more than all the rest.
    if solo_weight and not isinstance(head, PictureDecoder):
        alone = output.loss(each.flatten(0, 1), target.repeat_interleave(present.shape[1], dim=0))
        loss = loss + solo_weight * ((alone.view(present.shape) * present).sum(dim=1) / present.sum(dim=1))
    return loss


def _build(problem: Problem) -> Sensor:
    params, target = problem.params, problem.target
    head: nn.Module = nn.Identity()
    output, width = build_output(problem), target.shape[0]
    if target.size:
        width = params.network.width
        head = PictureDecoder(width, params.head.width, target.size)
    elif target.kind == "regression" and params.fusion.anchors:
        output, width = AnchorMap(target.shape, params.fusion.anchors, params.fusion.blur), params.fusion.anchors
    evidence = WindowEvidence(
        problem.stations, problem.features, params.network.encoder_width, width, params.network.dropout
    )
    return Sensor(Scaler(problem.stations, problem.inputs.shape), evidence, head, output)


def _train(sensor: Sensor, lesson: Lesson) -> History:
    problem, labeled = lesson.problem, lesson.labeled
    assert problem.inputs.window is not None
    features, present, targets, rows = labeled.features, labeled.present, labeled.target, np.arange(len(labeled))
    reach_ns = to_ns(problem.params.fusion.spread * problem.inputs.window.width_s)
    if reach_ns and problem.inputs.window.unlabeled_hz:
        near, nearest = spread_labels(labeled, lesson.unlabeled(), reach_ns)
        if problem.target.kind == "regression":
            targets, nearest = np.concatenate([targets, near.target]), len(labeled) + np.arange(len(near))
        features, present, rows = map(
            paging.concatenate, [(features, near.features), (present, near.present), (rows, nearest)]
        )
    samples = list(map(torch.from_numpy, (features, present, rows)))
    return train_network(Fusing(sensor, problem.params, torch.from_numpy(targets)), lesson, samples=samples)


def _space(problem: Problem) -> Space:
    space: Space = {
        "train.learning_rate": Range(low=3e-4, high=2e-2, log=True),
        "train.weight_decay": Range(low=1e-2, high=1, log=True),
        "network.dropout": Range(low=0, high=0.5),
    }
    if problem.target.kind == "regression":
        space["fusion.blur"] = Range(low=0.02, high=0.3, log=True)
    return space


FUSION = Method(
    build=_build,
    train=_train,
    window_features=get_args(WindowFeature),
    space=_space,
    defaults={"train.epochs": 20, "train.min_steps": 32, "train.learning_rate": 4e-3, "train.weight_decay": 0.1},
)
