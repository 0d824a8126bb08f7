"""Accuracy and macro-F1, each class's accuracy, and which classes are confused."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import PercentFormatter

from csiray.report import drawing
from csiray.report.blocks import Block, Chart, Column, Table, count, counted
from csiray.report.findings import Entrant, Findings
from csiray.runs.folder import Cell

_MOST_SIDE_BY_SIDE = 8
_MOST_BARS = 60


def classes(findings: Findings) -> Iterator[Block]:
    if not findings.classifies:
        return
    names = findings.dataset.target.names
    # A variant's data settings can leave classes out.
    entrants = [
        entrant
        for entrant in findings.leaders.values()
        if findings.dataset_of(entrant).target.names == names
        and (entrant.method != "constant" or entrant == findings.chosen)
    ]
    confusions = {
        entrant: _confusion(findings, findings.cells(entrant), findings.most_stations) for entrant in entrants
    }
    recalls = {entrant: np.diag(_shares(confusion)) for entrant, confusion in confusions.items()}
    yield _overview(findings)
    if len(entrants) > 1:
        yield _class_chart(findings, recalls)
    seeds, chosen = len(findings.config["seeds"]), confusions[findings.chosen]
    columns = [Column("Class", names), Column("Samples", list(map(count, chosen.sum(axis=1) / seeds)))]
    for entrant, recall in recalls.items():
        columns.append(Column(entrant.method, list(map(findings.number, recall)), "Accuracy"))
    yield Table("class-accuracy", "Test accuracy by class", _pooling(findings), columns)
    yield _confusion_chart(findings)
    columns = [
        Column(name, list(map(count, counts)), "Predicted") for name, counts in zip(names, chosen.T, strict=True)
    ]
    title = f"Confusion counts of {findings.chosen}"
    yield Table("confusion", title, _pooling(findings), [Column("True class", names), *columns], on_page=False)


def _confusion(findings: Findings, cells: list[Cell], stations: int) -> np.ndarray:
    """Test counts (true, predicted), summed over the cells and over the subsets of this size."""
    scores = [findings.scores(cell, "test") for cell in cells]
    return np.sum([each.confusion[each.subsets.sum(axis=1) == stations].sum(axis=0) for each in scores], axis=0)


def _shares(confusion: np.ndarray) -> np.ndarray:
    totals = confusion.sum(axis=1, keepdims=True)
    return confusion / np.where(totals, totals, np.nan)


def _pooling(findings: Findings) -> str:
    folds, seeds = counted(findings.dataset.folds, "fold"), counted(len(findings.config["seeds"]), "seed")
    return f"With {counted(findings.most_stations, 'station')}, from the test samples of {folds} and {seeds} together."


def _overview(findings: Findings) -> Table:
    ranked, most = findings.ranked, findings.most_stations
    columns = [
        findings.names(ranked),
        findings.ranking("Accuracy", (findings.score(entrant, most) for entrant in ranked)),
        findings.ranking("Macro-F1", (findings.score(entrant, most, metric="macro_f1") for entrant in ranked)),
    ]
    if findings.dataset.folds > 1:
        by_fold = [_fold_accuracies(findings, entrant) for entrant in ranked]
        for title, pick in (("Lowest", min), ("Highest", max)):
            extremes = [findings.number(pick(accuracies, default=np.nan)) for accuracies in by_fold]
            columns.append(Column(title, extremes, "Accuracy of a fold"))
    caption = f"With {counted(most, 'station')}. Macro-F1 weighs every class alike, however rare."
    return Table("classes", "Test accuracy and macro-F1", caption, columns)


def _fold_accuracies(findings: Findings, entrant: Entrant) -> list[float]:
    confusions = [_confusion(findings, cells, findings.most_stations) for cells in findings.folds(entrant)]
    return [confusion.trace() / confusion.sum() for confusion in confusions if confusion.any()]


def _class_chart(findings: Findings, recalls: dict[Entrant, np.ndarray]) -> Chart:
    names = findings.dataset.target.names
    figure, [[axes]] = drawing.panels(1, 1, max(3.4, 0.24 * len(recalls) + 0.5))
    handles, width = {}, 0.8 / len(recalls)
    for place, (entrant, recall) in enumerate(recalls.items()):
        x, look = np.arange(len(names)) - 0.4 + (place + 0.5) * width, findings.looks[entrant.method]
        if len(names) * len(recalls) <= _MOST_BARS:
            handles[entrant.method] = axes.bar(x, np.nan_to_num(recall), width, color=look.colour)
        else:
            [handles[entrant.method]] = axes.plot(x, recall, " ", marker=look.marker or "_", color=look.colour)
    axes.set_xticks(range(len(names)), list(map(drawing.short, names)), **drawing.SLANTED)
    axes.set(ylabel="Test accuracy", ylim=(0, 1.03))
    drawing.value_axis(axes, [], percent=True)
    drawing.legend(figure, handles)
    return Chart("class-accuracy", "Test accuracy by class", _pooling(findings), figure)


def _confusion_chart(findings: Findings) -> Chart:
    names = list(map(drawing.short, findings.dataset.target.names))
    counts = sorted({1, findings.most_stations}, reverse=True)[: 2 if len(names) <= _MOST_SIDE_BY_SIDE else 1]
    side_in, labels_in = min(max(0.42 * len(names), 2.2), 6.5), 0.5 + 0.06 * max(map(len, names))
    size = (side_in + 0.3 + 0.7 * labels_in, len(counts) * side_in + labels_in + 1)
    figure, [row] = drawing.panels(1, len(counts), *size, sharey=True)
    for axes, stations in zip(row, counts, strict=True):
        shares = _shares(_confusion(findings, findings.cells(findings.chosen), stations))
        image = drawing.heatmap(axes, 100 * shares, ".0f", "Blues", (0, 100))
        axes.set_xticks(range(len(names)), names, **drawing.SLANTED)
        axes.set(title=counted(stations, "station"), xlabel="Predicted class")
    row[0].set_yticks(range(len(names)), names)
    row[0].set_ylabel("True class")
    figure.colorbar(image, ax=row, format=PercentFormatter(), aspect=30).outline.set_visible(False)
    caption = "Percent of each true class, from test counts summed over folds, seeds and the subsets of that size."
    return Chart("confusion", f"Confusion matrix of {findings.chosen}", caption, figure)
