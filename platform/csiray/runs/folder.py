"""A finished run's folder, as reports and later releases open it."""

from functools import cached_property
from typing import Any

import pyarrow as pa

from csiray import storage
from csiray.bundle.store import load_model
from csiray.config.params import Params
from csiray.config.section import Section
from csiray.datasets.store import Dataset, dataset_folder
from csiray.errors import InputError
from csiray.evaluation.scores import Scores
from csiray.methods.method import Problem
from csiray.models.base import Model
from csiray.runs.scoring import read_scores

FORMAT_VERSION = 1
MANIFEST = "run.json"


class Cell(Section):
    """One fit of a run. Its folders are relative to the run's."""

    method: str
    variant: str
    seed: int
    fold: int
    label_ratio: float
    dataset: str
    params: Params
    folder: str
    scores: str
    encoder: str | None
    validation_error: float
    """Averaged over station counts: an RMSE, or the share of wrong classes."""
    test_error: float

    def identity(self) -> dict[str, Any]:
        """The columns that name this fit in the run's tables."""
        return self.model_dump(include={"method", "variant", "seed", "fold", "label_ratio"})


class Manifest(Section):
    format_version: int
    config: dict[str, Any]
    cells: list[Cell]
    best: tuple[str, str]
    """The method and variant with the lowest mean validation error at the largest label ratio."""
    provenance: dict[str, Any]
    simulated_root: bool = False
    """The simulator wrote the captures at `data.root`."""

    @property
    def simulated(self) -> bool:
        return self.simulated_root or self.config["data"]["root"] is None


class Run:
    """What `csiray.run` returns. `results`, `trials` and `predictions` are Arrow tables."""

    def __init__(self, folder: storage.PathLike) -> None:
        self.folder = storage.absolute(folder)
        path = self.path(MANIFEST)
        if not storage.exists(path):
            raise InputError(f"{self.folder}: not an evaluated run: it has no {MANIFEST}. Run `csiray evaluate` first.")
        self.manifest = Manifest.parse(storage.read_versioned(path, FORMAT_VERSION), path)

    def __fspath__(self) -> str:
        return self.folder

    def __repr__(self) -> str:
        return f"Run({self.folder!r})"

    def path(self, *parts: str) -> str:
        return storage.join(self.folder, *parts)

    @property
    def best(self) -> str:
        """The folder of the chosen bundle."""
        return self.path("best")

    @property
    def report(self) -> str:
        return self.path("report.html")

    @cached_property
    def results(self) -> pa.Table:
        return storage.read_table(self.path("results.parquet"))

    @cached_property
    def trials(self) -> pa.Table:
        return storage.read_table(self.path("trials.parquet"))

    @cached_property
    def predictions(self) -> pa.Table:
        return storage.read_table(self.path("predictions.parquet"))

    def dataset(self, cell: Cell) -> Dataset:
        return Dataset(dataset_folder(self.folder, cell.dataset))

    def scores(self, cell: Cell, split: str) -> Scores:
        return read_scores(self.path(cell.scores), split)

    def record(self, folder: str) -> dict[str, Any]:
        """The `history` and `seconds` of a cell's `folder` or `encoder`."""
        return storage.read_json(self.path(folder, "manifest.json"))

    def model(self, cell: Cell) -> Model:
        described = self.dataset(cell).manifest
        problem = Problem(described.inputs, described.target, cell.params)
        return load_model(cell.method, problem, self.path(cell.folder), self.record(cell.folder)["weights"])
