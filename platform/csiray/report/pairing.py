"""Paired intervals between two entrants, of one run or of two."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csiray.evaluation.scores import Scores
from csiray.evaluation.statistics import Difference, paired_difference, resample_errors
from csiray.report.blocks import Column, Number
from csiray.report.findings import Entrant, Findings


@dataclass(frozen=True)
class Side:
    findings: Findings
    entrant: Entrant
    ratio: float | None = None

    @property
    def dataset(self) -> str:
        return self.findings.cells(self.entrant, self.ratio)[0].dataset

    @cached_property
    def seeds(self) -> list[int]:
        return sorted({cell.seed for cell in self.findings.cells(self.entrant, self.ratio)})

    @cached_property
    def by_fold(self) -> list[list[Scores]]:
        folds = self.findings.folds(self.entrant, self.ratio)
        return [[self.findings.scores(cell, "test") for cell in fold] for fold in folds]

    @cached_property
    def test_samples(self) -> list[object]:
        """What the scores were taken on: which windows or clips, their labels, and their subsets and blocks."""
        described: list[object] = [self.findings.dataset_of(self.entrant).recordings]
        for (cell, *_), (scores, *_) in zip(self.findings.folds(self.entrant, self.ratio), self.by_fold, strict=True):
            rows = self.findings.predictions(cell).select(["subset", "recording", "time_ns", "target"])
            described += [rows, scores.subsets.tobytes(), scores.samples.tobytes()]
        return described

    @cached_property
    def _errors(self) -> np.ndarray:
        return resample_errors(self.findings.dataset.target.kind, self.by_fold)

    def errors(self, seeds: list[int]) -> np.ndarray:
        return self._errors[:, [self.seeds.index(seed) for seed in seeds]]


def advantage(ours: Side, theirs: Side) -> Difference | None:
    """Their test error minus ours, on the seeds that both have. None unless both were scored on the same samples."""
    seeds = [seed for seed in ours.seeds if seed in theirs.seeds]
    # Methods of one run that take other features have datasets of their own, with the same samples.
    same = ours.dataset == theirs.dataset or (
        ours.findings is theirs.findings and ours.test_samples == theirs.test_samples
    )
    if not same or not seeds:
        return None
    blocks = sum(fold[0].samples.shape[1] for fold in ours.by_fold)
    return paired_difference(theirs.errors(seeds), ours.errors(seeds), blocks)


def verdict(difference: Difference) -> str:
    if np.isnan(difference.low):
        return "too little test data"
    return "better" if difference.low > 0 else "worse" if difference.high < 0 else "unclear"


def difference_columns(differences: list[Difference], spec: str) -> list[Column]:
    signed = f"+{spec}"
    return [
        Column("Advantage", [Number(difference.mean, signed) for difference in differences]),
        Column("from", [Number(difference.low, signed) for difference in differences], "95% interval"),
        Column("to", [Number(difference.high, signed) for difference in differences], "95% interval"),
        Column("Verdict", list(map(verdict, differences))),
    ]
