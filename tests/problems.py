"""Small made-up problems, for testing methods without captures."""

import numpy as np
import torch
from tests.local import TINY

from csiray.config.clips import ClipConfig
from csiray.config.data import WindowConfig
from csiray.config.dotted import flatten, nest
from csiray.config.params import Params
from csiray.datasets.specs import InputSpec, TargetSpec
from csiray.datasets.store import Samples
from csiray.methods.method import Lesson, Problem
from csiray.training.loop import Worker

TARGETS = {
    "regression": TargetSpec(kind="regression", names=("x", "y")),
    "classes": TargetSpec(kind="classes", names=("a", "b", "c")),
    "pictures": TargetSpec(kind="pictures", size=(10, 20)),
}


def make_problem(task="regression", settings=None, *, clips=False, stations=3):
    names = tuple("abcdefghi"[:stations])
    if clips:
        inputs = InputSpec(stations=names, shape=(1, 16, 12), clip=ClipConfig(length=16, dwt_levels=0))
    else:
        inputs = InputSpec(stations=names, shape=(12,), window=WindowConfig())
    return Problem(inputs, TARGETS[task], Params(**nest(flatten(TINY) | (settings or {}))))


def make_samples(problem, count, seed):
    """Every station sees the same two hidden numbers, through a mixture of its own."""
    random, shape = np.random.default_rng(seed), (problem.stations, *problem.inputs.shape)
    hidden = np.sin(np.arange(count)[:, None] * [0.11, 0.07] + seed)
    mixture = np.random.default_rng(0).normal(size=(2, problem.stations, *[1] * (len(shape) - 2), shape[-1]))
    features = 1 + 0.2 * np.tensordot(hidden, mixture, 1) + 0.02 * random.normal(size=(count, *shape))
    present = random.random((count, problem.stations)) > 0.1
    present[~present.any(axis=1)] = True
    features[~present] = 0
    target = {
        "regression": 1e6 + hidden * [1, 3],
        "classes": np.digitize(hidden[:, 0], [-0.5, 0.5]),
        "pictures": (127 + 100 * hidden[:, 0, None, None, None] * np.ones((10, 20, 3))).astype(np.uint8),
    }[problem.target.kind]
    return Samples(features.astype(np.float32), present, target, np.zeros(count, np.int32), np.arange(count) * 10**8)


def make_lesson(problem, pretrained=None, count=160):
    labeled = make_samples(problem, count, 1)
    return Lesson(
        problem=problem,
        labeled=labeled.take(np.arange(0, count, 2)),
        training_inputs=(torch.from_numpy(labeled.features), torch.from_numpy(labeled.present)),
        unlabeled=lambda: labeled,
        validation=make_samples(problem, 60, 2),
        pretrained=pretrained,
        seed=0,
        worker=Worker(),
    )
