"""What to buy and where: each station's value, and the best k stations for each k."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import PercentFormatter

from csiray.report import drawing
from csiray.report.blocks import Block, Chart, Column, Number, Table, Text, count
from csiray.report.findings import Findings
from csiray.report.palette import FAINT
from csiray.report.placement import Placement

_MOST_NAMED = 4


def stations(findings: Findings) -> Iterator[Block]:
    placement = Placement.of(findings)
    best, names = placement.best_by_count(), findings.dataset.inputs.stations
    if len(names) < 2 or findings.chosen.method == "constant":
        return
    text = (
        f"For {findings.chosen}, trained with all {len(names)} stations and run with some of them. Stations are "
        "ranked and picked on validation data; the test scores only check the choice."
    )
    if len(placement.subsets) < 2 ** len(names) - 1:
        text += f" A sample of {len(placement.subsets):,} subsets was scored, so a better set may exist."
    if findings.dataset.folds > 1:
        text += (
            " The folds are pooled, and one fold's validation data is another's test data, which can flatter a pick."
        )
    yield Text(text)
    validation, test = placement.values(placement.validation), placement.values(placement.test)
    order = np.argsort(-validation, kind="stable")
    yield _chart(findings, placement, order, validation, test)
    yield _best_sets(findings, placement, best)

    alone, signed = np.eye(len(names), dtype=bool), f"+{findings.spec}"
    group = f"Test {findings.metric_title}"
    columns = [
        Column("Station", [names[station] for station in order]),
        Column("Validation", [Number(value, signed) for value in validation[order]], "Value"),
        Column("Test", [Number(value, signed) for value in test[order]], "Value"),
        Column("Alone", [findings.from_error(placement.test_error(subset)) for subset in alone[order]], group),
        Column("All others", [findings.from_error(placement.test_error(~subset)) for subset in alone[order]], group),
    ]
    caption = (
        f"A station's value is how much better the {findings.metric_title} of subsets with it is than that of equally "
        "large subsets without it. Zero is an average station."
    )
    yield Table("station-values", "Each station's value", caption, columns)


def _best_sets(findings: Findings, placement: Placement, best: dict[int, int]) -> Table:
    chosen, names, group = findings.chosen, findings.dataset.inputs.stations, f"Test {findings.metric_title}"

    def members(row: int) -> str:
        left_out = [name for name, kept in zip(names, placement.subsets[row], strict=True) if not kept]
        if len(names) - len(left_out) > _MOST_NAMED and 2 * len(left_out) < len(names):
            return f"all but {', '.join(left_out)}" if left_out else "all"
        return placement.names(row, names)

    columns = [
        Column("k", list(map(count, best))),
        Column("Best stations", list(map(members, best.values()))),
        Column("Validation", [findings.from_error(placement.validation[row]) for row in best.values()]),
        Column("These", [findings.from_error(placement.test[row]) for row in best.values()], group),
        Column("Mean set", [findings.number(findings.score(chosen, k).value) for k in best], group),
        Column("Worst set", [findings.worst(chosen, k)[1] for k in best], group),
    ]
    caption = "The set with the best validation score, beside the mean and the worst of the sets of its size."
    return Table("best-stations", "The best k stations for each k", caption, columns)


def _chart(
    findings: Findings, placement: Placement, order: np.ndarray, validation: np.ndarray, test: np.ndarray
) -> Chart:
    chosen, names, best = findings.chosen, findings.dataset.inputs.stations, placement.best_by_count()
    colour = findings.looks[chosen.method].colour
    figure, [[ranking, curve]] = drawing.panels(1, 2, max(3, 1 + 0.17 * len(names)))
    places = np.arange(len(names))
    ranking.barh(places, np.nan_to_num(validation[order]), 0.65, color=colour, alpha=0.35, label="validation")
    ranking.plot(test[order], places, "o", color=colour, label="test")
    ranking.axvline(0, color=FAINT, linewidth=0.8)
    ranking.set_yticks(places, [drawing.short(names[station]) for station in order])
    ranking.set(title="Each station's value", ylim=(len(names) - 0.4, -0.6), xlabel=f"Gain in {findings.metric_title}")
    ranking.locator_params("x", nbins=4)
    ranking.legend(loc="lower right")
    if findings.classifies:
        ranking.xaxis.set_major_formatter(PercentFormatter(1))

    picked = [findings.from_error(placement.test[row]).value for row in best.values()]
    worst = [findings.worst(chosen, k)[1].value for k in best]
    curve.plot(list(best), worst, ":", color=colour, label="worst set")
    curve.plot(list(best), [findings.score(chosen, k).value for k in best], color=colour, alpha=0.45, label="mean set")
    every = math.ceil(len(best) / 16)
    curve.plot(list(best), picked, "o-", color=colour, linewidth=2, markevery=every, label="best on validation")
    curve.set(title="What k stations reach", xlabel="k", ylabel=f"Test {findings.metric_title}")
    drawing.whole_ticks(curve)
    drawing.value_axis(curve, picked + worst, percent=findings.classifies)
    curve.legend(loc="lower right" if findings.classifies else "upper right")
    caption = "Where dots and bars disagree, the ranking did not carry over to the test data."
    return Chart("stations", "Which stations matter", caption, figure)
