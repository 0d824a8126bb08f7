"""One Optuna study for each variant and fold. Every finished trial is a file, from which a study is rebuilt."""

import math
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from csiray import storage
from csiray.config.dotted import flatten
from csiray.config.params import Params
from csiray.config.run import Range, SweepConfig
from csiray.errors import InputError
from csiray.evaluation.probe import Probe
from csiray.plugins import source_digests
from csiray.runs.fits import Fit
from csiray.runs.variants import Search
from csiray.training.loop import History, Worker, derive_seed

_PROBE_ROWS = {"regression": 16384, "classes": 16384, "pictures": 1024}
_MILESTONES = (0.125, 0.25, 0.5, 0.75)
_RANDOM_TRIALS = 6
_UNPRUNED_TRIALS = 4


@dataclass(frozen=True)
class Study:
    name: str
    fit: Fit
    """The fit that each trial makes with other parameters."""
    search: Search
    sweep: SweepConfig

    @property
    def budget(self) -> int:
        return self.sweep.trials if self.search.space else 0

    @cached_property
    def folder(self) -> str:
        space = {name: span.plain() if isinstance(span, Range) else span for name, span in self.search.space.items()}
        key = storage.key_of(self.fit.key, space, self.sweep.prune, *source_digests(self.search.space))
        return storage.join(self.fit.run, "work", "studies", key)

    def records(self) -> list[dict[str, Any]]:
        """The trials that ended, in the order of their numbers."""
        stored = storage.walk(self.folder) if self.budget else {}
        numbers = [number for number in range(self.budget) if _file(number) in stored]
        return list(storage.concurrently(storage.read_json, list(map(self._path, numbers))))

    def best_params(self) -> Params:
        if not self.budget:
            return self.search.params({})
        records = self.records()
        if complete := [record for record in records if record["state"] == "complete"]:
            return self.search.params(min(complete, key=lambda record: record["value"])["params"])
        for record in records:
            storage.remove(self._path(record["number"]))
        raise InputError(f"Every trial of {self.name} failed. The first: {records[0]['error']}")

    def run_trial(self, values: dict[str, Any], worker: Worker, report: Callable[[int, float], None]) -> float:
        """Train with `values` and return the validation error. `report` hears it at a few epochs on the way."""

        def on_epoch(name: str, history: History, epochs: int) -> None:
            milestones = {math.ceil(share * epochs) for share in _MILESTONES}
            if name == "train" and len(history) in milestones and "validation" in history[-1]:
                report(len(history), min(entry["validation"] for entry in history))

        fit = replace(self.fit, params=self.search.params(values))
        if fit.encoder and not fit.encoder.is_done():
            fit.encoder.execute(worker)
        model, _ = fit.train(replace(worker, on_epoch=on_epoch))
        target = fit.problem.target
        return Probe(fit.samples("validation"), target.shape, _PROBE_ROWS[target.kind]).error(model.to(worker.device))

    def encoders(self) -> set[str]:
        """The folders of the trials' pre-trainings."""
        fits = (replace(self.fit, params=self.search.params(record["params"])) for record in self.records())
        return {fit.encoder.folder for fit in fits if fit.encoder}

    def save(self, record: dict[str, Any]) -> None:
        storage.write_json(self._path(record["number"]), record)

    def _path(self, number: int) -> str:
        return storage.join(self.folder, _file(number))


class LiveStudy:
    """Hands out the trials that a study still lacks, and stores each as it ends."""

    def __init__(self, study: Study) -> None:
        records = study.records()
        self.study = study
        self.waiting = sorted(set(range(study.budget)) - {record["number"] for record in records})
        self.running: dict[int, tuple[optuna.Trial, float]] = {}
        self._optuna = _rebuild(study, records, pruner=optuna.pruners.MedianPruner(_UNPRUNED_TRIALS))
        self._opening = _opening_trials(study) if self.waiting else []

    def start(self) -> tuple[int, dict[str, Any]]:
        """What a trial tries depends on its number and on the other trials, and not on any interruption."""
        number = self.waiting.pop(0)
        if number < len(self._opening):
            self._optuna.enqueue_trial(self._opening[number])
        # The constant liar keeps trials that run at the same time apart.
        seed = derive_seed(self.study.sweep.seed, number) % 2**32
        self._optuna.sampler = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_TRIALS, seed=seed, constant_liar=True
        )
        trial = self._optuna.ask(_distributions(self.study))
        self.running[number] = (trial, time.monotonic())
        return number, trial.params

    def should_prune(self, number: int, epoch: int, error: float) -> bool:
        trial, _ = self.running[number]
        # A trial whose worker died reports its epochs again.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            trial.report(error, epoch)
        return self.study.sweep.prune and trial.should_prune()

    def finish(self, number: int, value: float | None, error: str | None) -> None:
        """With neither a value nor an error, the trial was pruned."""
        trial, started = self.running.pop(number)
        state = "fail" if error else "pruned" if value is None else "complete"
        ended = self._optuna.tell(trial, value, TrialState[state.upper()])
        self.study.save(
            {
                "number": number,
                "state": state,
                "value": ended.value,
                "params": ended.params,
                "curve": ended.intermediate_values,
                "seconds": time.monotonic() - started,
                "error": error,
            }
        )


def discard_losers(studies: Sequence[Study], winners: Sequence[Fit]) -> None:
    """Delete the encoders that only losing trials used, which are most of a run's size."""
    needed = {fit.encoder.folder for fit in winners if fit.encoder}
    for folder in {folder for study in studies if study.fit.encoder for folder in study.encoders()} - needed:
        for name in sorted(storage.walk(folder), key=lambda name: name != "manifest.json"):
            storage.remove(storage.join(folder, name))


def export_studies(studies: Sequence[Study], path: str) -> None:
    """Write an SQLite file that Optuna's own tools open."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "optuna.db")
        database = optuna.storages.RDBStorage(f"sqlite:///{file}")
        for study in studies:
            _rebuild(study, study.records(), storage=database)
        database.engine.dispose()
        storage.write_bytes(path, file.read_bytes())


def _file(number: int) -> str:
    return f"trial-{number}.json"


def _opening_trials(study: Study) -> list[dict[str, Any]]:
    drawing = _rebuild(study, [], sampler=optuna.samplers.RandomSampler(study.sweep.seed))
    first = study.search.first_trials
    return first + [drawing.ask(_distributions(study)).params for _ in range(len(first), _RANDOM_TRIALS)]


def _rebuild(study: Study, records: list[dict[str, Any]], **options: Any) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rebuilt = optuna.create_study(study_name=study.name, direction="minimize", **options)
    rebuilt.add_trials([_frozen(study, record) for record in records])
    return rebuilt


def _frozen(study: Study, record: dict[str, Any]) -> FrozenTrial:
    return optuna.trial.create_trial(
        state=TrialState[record["state"].upper()],
        value=record["value"],
        params=record["params"],
        distributions=_distributions(study),
        intermediate_values={int(epoch): error for epoch, error in record["curve"].items()},
    )


def _distributions(study: Study) -> dict[str, BaseDistribution]:
    distributions: dict[str, BaseDistribution] = {}
    for name, span in study.search.space.items():
        if not isinstance(span, Range):
            distributions[name] = CategoricalDistribution(span)
        elif isinstance(flatten(study.search.params({name: span.low}).plain())[name], int):
            distributions[name] = IntDistribution(int(span.low), int(span.high), log=span.log)
        else:
            distributions[name] = FloatDistribution(span.low, span.high, log=span.log)
    return distributions
