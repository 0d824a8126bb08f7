"""A run's results, averaged once for every part of the report."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, reduce
from itertools import groupby
from operator import and_
from statistics import mean
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from csiray.datasets.store import Manifest
from csiray.errors import InputError
from csiray.evaluation.scores import Scores
from csiray.evaluation.subsets import example_subsets
from csiray.methods.table import find_method
from csiray.models.base import Model
from csiray.report.anatomy import Anatomy, dissect
from csiray.report.blocks import Column, Name, Number, mark_best
from csiray.report.palette import assign_looks
from csiray.runs.fits import label_rows
from csiray.runs.folder import Cell, Run

OVERALL = 0
"""In place of a station count: the mean over all counts."""

COVERAGE = "coverage"
_MOST_COUNTS = 9
_CONDITION = ["method", "variant", "label_ratio", "split", "metric", "stations"]


class Entrant(NamedTuple):
    """A method at one point of its grid."""

    method: str
    variant: str

    def __str__(self) -> str:
        return f"{self.method} ({self.variant})" if self.variant else self.method


class Findings:
    """Scores are averaged over the subsets of one size, then over folds, and last over seeds."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.config: dict[str, Any] = run.manifest.config
        self._cells: defaultdict[tuple[Entrant, float], list[Cell]] = defaultdict(list)
        self._scores: dict[tuple[str, str], Scores] = {}
        self._anatomies: dict[Entrant, Anatomy | None] = {}
        for cell in run.manifest.cells:
            self._cells[Entrant(cell.method, cell.variant), cell.label_ratio].append(cell)
        self.entrants = list(dict.fromkeys(entrant for entrant, _ in self._cells))
        self.ratios = sorted({ratio for _, ratio in self._cells})
        self.chosen = Entrant(*run.manifest.best)
        self.dataset = self.dataset_of(self.chosen)
        self.looks = assign_looks(entrant.method for entrant in self.entrants)
        self.simulated = run.manifest.simulated
        self.experiment: str | None = self.config.get("experiment")
        self.adapted = {entrant.variant for entrant in self.entrants} == {"before", "after"}
        self.classifies = self.dataset.target.kind == "classes"
        self.metric, self.metric_title = ("accuracy", "accuracy") if self.classifies else ("rmse", "RMSE")

    def cells(self, entrant: Entrant, ratio: float | None = None) -> list[Cell]:
        """Its fits at one label ratio. Here and below, that is the largest unless it is given."""
        return self._cells[entrant, ratio or self.ratios[-1]]

    def folds(self, entrant: Entrant, ratio: float | None = None) -> list[list[Cell]]:
        """Its fits by fold and then by seed."""
        cells = sorted(self.cells(entrant, ratio), key=lambda cell: (cell.fold, cell.seed))
        return [list(same) for _, same in groupby(cells, key=lambda cell: cell.fold)]

    def best_cell(self, entrant: Entrant) -> Cell:
        return min(self.cells(entrant), key=lambda cell: cell.validation_error)

    def dataset_of(self, entrant: Entrant) -> Manifest:
        """A grid over `data.` settings gives its variants datasets of their own."""
        return self.run.dataset(self.best_cell(entrant)).manifest

    def validation_error(self, entrant: Entrant) -> float:
        return mean(cell.validation_error for cell in self.cells(entrant))

    def scores(self, cell: Cell, split: str) -> Scores:
        if (cell.scores, split) not in self._scores:
            self._scores[cell.scores, split] = self.run.scores(cell, split)
        return self._scores[cell.scores, split]

    def predictions(self, cell: Cell) -> pa.Table:
        identity = [pc.field(name) == value for name, value in cell.identity().items()]
        return self.run.predictions.filter(reduce(and_, identity))

    def model(self, entrant: Entrant) -> Model | None:
        """Its best fit. None for a user's own method whose module is not at hand, which must not cost the report."""
        try:
            find_method(entrant.method)
        except InputError:
            return None
        return self.run.model(self.best_cell(entrant))

    def anatomy(self, entrant: Entrant) -> Anatomy | None:
        """Of its clip network, if it has one."""
        if entrant not in self._anatomies:
            inputs = self.dataset_of(entrant).inputs
            model = self.model(entrant) if inputs.clip else None
            self._anatomies[entrant] = None if model is None else dissect(model, inputs)
        return self._anatomies[entrant]

    @cached_property
    def ranked(self) -> list[Entrant]:
        return sorted(self.entrants, key=lambda entrant: (entrant != self.chosen, self.validation_error(entrant)))

    @cached_property
    def leaders(self) -> dict[str, Entrant]:
        """Each method's best variant on validation data, best first. Figures show only these."""
        leaders: dict[str, Entrant] = {}
        for entrant in self.ranked:
            leaders.setdefault(entrant.method, entrant)
        return leaders

    @property
    def lines(self) -> dict[str, Entrant]:
        """The leaders, or both states of an adapted model, by their names in a legend."""
        return {entrant.variant: entrant for entrant in self.ranked} if self.adapted else self.leaders

    @cached_property
    def counts(self) -> list[int]:
        """The station counts that have test scores."""
        return sorted({key[-1] for key in self._summary if key[3] == "test"} - {OVERALL})

    @cached_property
    def most_stations(self) -> int:
        """The most stations that the chosen model was tested with. Some may never be heard together."""
        return max(count for count in self.counts if not math.isnan(self.score(self.chosen, count).value))

    @property
    def key_counts(self) -> list[int]:
        """One station, half of them and all."""
        return example_subsets(self.most_stations).sum(axis=1).tolist()

    @property
    def shown_counts(self) -> list[int]:
        """As many counts as a table has room for."""
        if len(self.counts) <= _MOST_COUNTS:
            return self.counts
        return [count for count in self.counts if count.bit_count() == 1 or count in self.key_counts]

    def score(
        self,
        entrant: Entrant,
        stations: int = OVERALL,
        ratio: float | None = None,
        split: str = "test",
        metric: str | None = None,
    ) -> Number:
        """The mean and the standard deviation over seeds; NaN where nothing was scored."""
        key = (*entrant, ratio or self.ratios[-1], split, metric or self.metric, stations)
        value, spread = self._summary.get(key, (math.nan, math.nan))
        return Number(value, ".1%" if metric == COVERAGE else self.spec, spread)

    def worst(self, entrant: Entrant, stations: int, ratio: float | None = None) -> tuple[str, Number]:
        """The subset of this size with the worst test score, and that score."""
        subset, value = self._worst.get((*entrant, ratio or self.ratios[-1], stations), ("", math.nan))
        return subset, self.number(value)

    def number(self, value: float) -> Number:
        return Number(value, self.spec)

    def from_error(self, error: float) -> Number:
        """An error as the score that readers see: itself, or for classes the accuracy."""
        return self.number(1 - error if self.classifies else error)

    def name(self, entrant: Entrant) -> Name:
        return Name(str(entrant), self.looks[entrant.method].colour, entrant == self.chosen)

    def names(self, entrants: Iterable[Entrant], title: str = "Method") -> Column:
        return Column(title, list(map(self.name, entrants)))

    def ranking(self, title: str, scores: Iterable[Number], group: str = "") -> Column:
        """A column of scores with the best one marked."""
        return Column(title, mark_best(scores, highest=self.classifies), group)

    def labels(self, split: str, ratio: float = 1.0) -> int:
        """The labelled samples of a split in the first fold, or the share of them that a label ratio leaves."""
        samples = self.dataset.counts("labeled", 0, split).total()
        # The way of sampling and the seed change which labels are taken, but not how many.
        return len(label_rows(samples, ratio, "blocks", 0))

    @cached_property
    def spec(self) -> str:
        """The format of every score, so that decimal points line up."""
        if self.classifies:
            return ".2%"
        typical = mean(cell.test_error for cell in self.cells(self.chosen))
        magnitude = math.floor(math.log10(typical)) if 0 < typical < math.inf else 0
        return f".{4 if magnitude == -1 else max(2 - magnitude, 0)}f"

    @cached_property
    def _results(self) -> pd.DataFrame:
        return self.run.results.to_pandas(strings_to_categorical=True)

    @cached_property
    def _summary(self) -> dict[Any, tuple[float, float]]:
        by_count = _mean(self._results, [*_CONDITION, "seed", "fold"])
        overall = _mean(by_count.assign(stations=OVERALL), [*_CONDITION, "seed", "fold"])
        by_seed = _mean(pd.concat([by_count, overall]), [*_CONDITION, "seed"])
        summary = by_seed.groupby(_CONDITION, observed=True)["value"].agg(["mean", "std"])
        return {key: (value, spread) for key, value, spread in summary.itertuples()}

    @cached_property
    def _worst(self) -> dict[Any, tuple[str, float]]:
        results, condition = self._results, ["method", "variant", "label_ratio", "stations"]
        tested = results[(results["split"] == "test") & (results["metric"] == self.metric)]
        by_subset = _mean(tested, [*condition, "subset"]).sort_values("value", ascending=self.classifies)
        return {row[:-2]: row[-2:] for row in by_subset.drop_duplicates(condition).itertuples(index=False)}


def _mean(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return rows.groupby(keys, observed=True, sort=False)["value"].mean().reset_index()


def percent(ratio: float) -> str:
    return f"{100 * ratio:g}%"
