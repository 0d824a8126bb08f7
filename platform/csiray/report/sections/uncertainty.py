"""Whether the conformal intervals or sets of classes cover as often as they should, and how wide they are."""

import math
from collections.abc import Iterator

import numpy as np

from csiray.evaluation.calibration import column_scales
from csiray.report.blocks import Block, Column, Number, Table, count
from csiray.report.findings import COVERAGE, Findings, percent

_MOST_TARGETS = 6


def uncertainty(findings: Findings) -> Iterator[Block]:
    counts = findings.shown_counts
    rows = {entrant: [findings.score(entrant, n, metric=COVERAGE) for n in counts] for entrant in findings.ranked}
    rows = {entrant: row for entrant, row in rows.items() if not all(math.isnan(share.value) for share in row)}
    if not rows:
        return
    columns = [findings.names(rows)]
    for stations, shares in zip(counts, zip(*rows.values(), strict=True), strict=True):
        columns.append(Column(str(stations), shares, "Coverage by station count"))
    aim = percent(findings.config["evaluation"]["coverage"])
    kind = "set of classes" if findings.classifies else "bound" if findings.dataset.target.size else "interval"
    caption = (
        f"The share of test samples whose truth is within the prediction's {kind}. Each subset of stations is "
        f"calibrated to {aim} on validation data. Much less than that means that the test data is unlike it."
    )
    yield Table("coverage", f"Test coverage, aiming at {aim}", caption, columns)
    if findings.chosen in rows and not findings.classifies:
        yield _widths(findings)


def _widths(findings: Findings) -> Table:
    target, counts, radii = findings.dataset.target, findings.shown_counts, []
    for cells in findings.folds(findings.chosen):
        labels = (
            np.empty(0)
            if target.size
            else findings.run.dataset(cells[0]).load("train", cells[0].fold, features=False).target
        )
        for cell in cells:
            scores = findings.scores(cell, "validation")
            radii.append(np.outer(scores.thresholds, column_scales(target, labels)))
    known, sizes = np.ma.masked_invalid(radii), scores.subsets.sum(axis=1)
    by_count = np.ma.stack([known[:, sizes == stations].mean(axis=(0, 1)) for stations in counts]).filled(np.nan)
    group = "Bound" if target.size else "Half the interval's width"
    columns = [Column("Stations", list(map(count, counts)))]
    for name, radius in zip(target.names[:_MOST_TARGETS] or ["RMSE of a picture"], by_count.T, strict=False):
        columns.append(Column(name, [Number(value, "#.3g") for value in radius], group))
    caption = "In the labels' units, averaged over the subsets of each size, seeds and folds."
    return Table("interval-widths", f"How sure {findings.chosen} is", caption, columns)
