"""What each station is worth to the chosen model, and which stations to keep."""

from dataclasses import dataclass

import numpy as np

from csiray.evaluation.metrics import error_of
from csiray.report.findings import Findings


@dataclass(frozen=True)
class Placement:
    subsets: np.ndarray
    """bool (subsets, stations)."""
    validation: np.ndarray
    """Each subset's error, averaged over seeds and folds. NaN where its stations were never heard together."""
    test: np.ndarray

    @classmethod
    def of(cls, findings: Findings) -> "Placement":
        cells, errors = findings.cells(findings.chosen), []
        for split in ("validation", "test"):
            scores = [findings.scores(cell, split) for cell in cells]
            samples = np.ma.masked_equal([score.samples.sum(axis=1) for score in scores], 0)
            losses = np.ma.array([score.losses.sum(axis=1) for score in scores])
            errors.append(error_of(findings.dataset.target.kind, losses / samples))
        return cls(scores[0].subsets, *(np.ma.filled(error.mean(axis=0), np.nan) for error in errors))

    def best_by_count(self) -> dict[int, int]:
        """For each station count, the row of the subset with the lowest validation error."""
        best: dict[int, int] = {}
        for row in np.argsort(self.validation, kind="stable"):
            if np.isfinite(self.validation[row]):
                best.setdefault(int(self.subsets[row].sum()), int(row))
        return dict(sorted(best.items()))

    def values(self, errors: np.ndarray) -> np.ndarray:
        """By station: the mean error of the subsets without it minus that of those with it, averaged over sizes.

        Over all subsets this ranks stations as their Shapley values do, and it also works on a sample of them.
        """
        counts, gaps = self.subsets.sum(axis=1), []
        spread_out = np.ma.masked_invalid(np.broadcast_to(errors[:, None], self.subsets.shape))
        for count in np.unique(counts):
            own, members = spread_out[counts == count], self.subsets[counts == count]
            without, within = (np.ma.masked_where(left_out, own).mean(axis=0) for left_out in (members, ~members))
            gaps.append(without - within)
        return np.ma.stack(gaps).mean(axis=0).filled(np.nan)

    def test_error(self, subset: np.ndarray) -> float:
        """NaN if this subset was not scored."""
        rows = np.flatnonzero((self.subsets == subset).all(axis=1))
        return float(self.test[rows[0]]) if len(rows) else np.nan

    def names(self, row: int, stations: tuple[str, ...]) -> str:
        return ", ".join(stations[station] for station in np.flatnonzero(self.subsets[row]))
