"""Pre-trainings and fits. Each is named by a hash of its inputs, and is done once its manifest is written."""

import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

import csiray
from csiray import storage
from csiray.bundle.store import load_model
from csiray.bundle.weights import read_weights, write_weights
from csiray.config.params import Params
from csiray.datasets.store import Dataset, Kind, Samples, dataset_folder
from csiray.methods.method import Lesson, Problem
from csiray.methods.pretraining import OBJECTIVES
from csiray.methods.table import find_method
from csiray.models.base import Model
from csiray.models.scaler import Scaler
from csiray.plugins import lookup, source_digests
from csiray.training.loop import History, Worker, derive_seed, fit, seeded

_LABEL_BLOCKS = 50
_FEWEST_LABELS = 2
# Below these sizes, exchanging gradients takes longer than sharing a batch saves.
_LARGE_SAMPLES = 50_000
_LARGE_BATCH_PER_WORKER = 256
_PRETRAINING_STREAM, _LABEL_STREAM = 1, 2


class _Keyed(Protocol):
    @property
    def folder(self) -> str: ...

    def is_done(self) -> bool: ...


Work = TypeVar("Work", bound=_Keyed)


@lru_cache(maxsize=8)
def open_dataset(folder: str) -> Dataset:
    return Dataset(folder)


@lru_cache(maxsize=5)
def load_samples(folder: str, split: str | None, fold: int, kind: Kind, features: bool) -> Samples:
    """Kept in the process, since a worker runs one fit after another on the same data."""
    return open_dataset(folder).load(split, fold, kind, features=features)


def unfinished(work: Iterable[Work]) -> list[Work]:
    """Those that are not done, each once."""
    distinct = list({piece.folder: piece for piece in work}.values())
    done = storage.concurrently(lambda piece: piece.is_done(), distinct)
    return [piece for piece, is_done in zip(distinct, done, strict=True) if not is_done]


def label_rows(samples: int, ratio: float, sampling: str, seed: int) -> np.ndarray:
    """The rows whose labels may be used. They depend on the seed alone, and a smaller ratio's are among a larger's."""
    random = np.random.default_rng([seed, _LABEL_STREAM])
    blocks = np.array_split(np.arange(samples), _LABEL_BLOCKS if sampling == "blocks" else samples)
    order = np.concatenate([blocks[block] for block in random.permutation(len(blocks))])
    return np.sort(order[: max(math.ceil(round(ratio * samples, 6)), _FEWEST_LABELS)])


@dataclass(frozen=True)
class Job:
    run: str
    dataset: str
    """The dataset's key."""
    params: Params
    seed: int
    fold: int | None
    """None trains on all the data."""

    @property
    def folder(self) -> str:
        raise NotImplementedError

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def encoder(self) -> "Pretraining | None":
        """The pre-training that must be done first."""
        return None

    def train(self, worker: Worker) -> tuple[nn.Module, History]:
        raise NotImplementedError

    def shares_batches(self, workers: int, *, if_large: bool) -> bool:
        """Whether `workers` can run this together, and with `if_large` whether that would pay."""
        raise NotImplementedError

    @property
    def problem(self) -> Problem:
        manifest = open_dataset(dataset_folder(self.run, self.dataset)).manifest
        return Problem(manifest.inputs, manifest.target, self.params)

    def samples(self, split: str, kind: Kind = "labeled", *, features: bool = True) -> Samples:
        where = (None, 0) if self.fold is None else (split, self.fold)
        return load_samples(dataset_folder(self.run, self.dataset), *where, kind, features)

    def is_done(self) -> bool:
        return storage.exists(storage.join(self.folder, "manifest.json"))

    def record(self) -> dict[str, Any]:
        """The name of its `weights`, its `history`, the `seconds` that it took and how many `workers` shared it."""
        return storage.read_json(storage.join(self.folder, "manifest.json"))

    def execute(self, worker: Worker) -> None:
        """Train, from a checkpoint if there is one, and store the result."""
        started, checkpoints = time.monotonic(), storage.join(self.folder, "checkpoints")
        module, history = self.train(replace(worker, checkpoints=checkpoints))
        if worker.team.rank == 0:
            weights = write_weights(self.folder, module.state_dict())
            seconds = time.monotonic() - started
            record = {"weights": weights, "history": history, "seconds": seconds, "workers": worker.team.size}
            storage.write_json(storage.join(self.folder, "manifest.json"), record)
            for name in storage.walk(checkpoints):
                if name.endswith(".pt"):
                    storage.remove(storage.join(checkpoints, name))

    def _training_inputs(self) -> tuple[Tensor, Tensor]:
        training = self.samples("train")
        return torch.from_numpy(training.features), torch.from_numpy(training.present)

    def _can_share(self, kind: Kind, ratio: float, batch_size: int, workers: int, if_large: bool) -> bool:
        manifest = open_dataset(dataset_folder(self.run, self.dataset)).manifest
        samples = ratio * manifest.counts(kind, self.fold or 0, "train").total()
        if if_large:
            return samples >= _LARGE_SAMPLES and batch_size >= _LARGE_BATCH_PER_WORKER * workers
        # Batches are evened out, which can halve them, and every worker needs a sample.
        return min(samples, batch_size // 2) >= workers


@dataclass(frozen=True)
class Pretraining(Job):
    objective: str

    @cached_property
    def folder(self) -> str:
        settings = [section.plain() for section in (self.params.network, self.params.pretrain, self.params.clip)]
        code = source_digests(self.objective, self.params.network.encoder)
        key = storage.key_of(csiray.__version__, self.dataset, self.objective, settings, self.seed, self.fold, *code)
        return storage.join(self.run, "work", "encoders", key)

    @property
    def title(self) -> str:
        return f"{self.objective} pre-training, seed {self.seed}"

    def shares_batches(self, workers: int, *, if_large: bool) -> bool:
        return self._can_share(self._kind, 1, self.params.pretrain.batch_size, workers, if_large)

    def train(self, worker: Worker) -> tuple[nn.Module, History]:
        seed = derive_seed(self.seed, _PRETRAINING_STREAM)
        with seeded(seed):
            objective = lookup(OBJECTIVES, self.objective, "pre-training").objective(self.problem)
        assert isinstance(objective.scaler, Scaler)
        objective.scaler.fit(*self._training_inputs())
        unlabeled = self.samples("train", self._kind)
        samples = [torch.from_numpy(unlabeled.features), torch.from_numpy(unlabeled.present)]
        return objective, fit("pretrain", objective, samples, self.params.pretrain, seed=seed, worker=worker)

    @property
    def _kind(self) -> Kind:
        """Clips are all labelled, and are pre-trained on without their labels."""
        return "labeled" if self.problem.inputs.clip else "unlabeled"

    def weights(self) -> Mapping[str, Tensor]:
        return read_weights(self.folder, self.record()["weights"])


@dataclass(frozen=True)
class Fit(Job):
    method: str
    label_ratio: float
    label_sampling: Literal["random", "blocks"]

    @property
    def key(self) -> str:
        labels = (self.label_ratio, self.label_sampling if self.label_ratio < 1 else None)
        code = source_digests(self.method, self.params.network.encoder)
        return storage.key_of(
            csiray.__version__, self.dataset, self.method, self.params.plain(), self.seed, self.fold, labels, *code
        )

    @cached_property
    def folder(self) -> str:
        return storage.join(self.run, "work", "fits", self.key)

    @property
    def title(self) -> str:
        return f"{self.method}, seed {self.seed}"

    @property
    def encoder(self) -> Pretraining | None:
        objective = find_method(self.method).pretraining
        return Pretraining(self.run, self.dataset, self.params, self.seed, self.fold, objective) if objective else None

    def shares_batches(self, workers: int, *, if_large: bool) -> bool:
        return find_method(self.method).shares_batches(self.problem) and self._can_share(
            "labeled", self.label_ratio, self.params.train.batch_size, workers, if_large
        )

    def train(self, worker: Worker) -> tuple[Model, History]:
        model = self.untrained()
        return model, self.teach(model, worker, adapting=False)

    def untrained(self) -> Model:
        with seeded(self.seed):
            return find_method(self.method).build(self.problem)

    def teach(self, model: Model, worker: Worker, *, adapting: bool) -> History:
        labeled = self.samples("train")
        if self.label_ratio < 1:
            labeled = labeled.take(label_rows(len(labeled), self.label_ratio, self.label_sampling, self.seed))
        lesson = Lesson(
            problem=self.problem,
            labeled=labeled,
            training_inputs=self._training_inputs(),
            unlabeled=partial(self.samples, "train", "unlabeled"),
            validation=None if self.fold is None else self.samples("validation"),
            pretrained=self.encoder.weights() if self.encoder else None,
            seed=self.seed,
            worker=worker,
            adapting=adapting,
        )
        with seeded(self.seed):
            history = find_method(self.method).train(model, lesson)
        model.eval()
        return history

    def model(self) -> Model:
        return load_model(self.method, self.problem, self.folder, self.record()["weights"])
