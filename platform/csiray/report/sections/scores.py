"""Test scores by station count and by label ratio."""

import math
from collections.abc import Iterator
from itertools import product

from csiray.report import drawing
from csiray.report.blocks import Block, Chart, Column, Number, Table, count, counted
from csiray.report.findings import OVERALL, Findings, percent


def scores(findings: Findings) -> Iterator[Block]:
    several_counts = len(findings.counts) > 1
    if several_counts:
        yield _station_chart(findings)
    yield _by_stations(findings)
    if len(findings.ratios) > 1:
        yield _label_chart(findings)
        yield _by_labels(findings)
    if several_counts:
        yield _worst_subsets(findings)
    yield _every_score(findings)


def _reading(findings: Findings) -> str:
    seeds = len(findings.config["seeds"])
    stations, most = len(findings.dataset.inputs.stations), findings.config["evaluation"]["max_subsets"]
    subsets = f"a sample of at most {most} subsets" if math.comb(stations, stations // 2) > most else "the subsets"
    averaged = [f"{subsets} of each size"] * (len(findings.counts) > 1)
    averaged += [counted(findings.dataset.folds, "fold")] * (findings.dataset.folds > 1)
    spread = f"The spread is the standard deviation over {seeds} seeds" if seeds > 1 else "There is one seed"
    means = f"Means over {' and over '.join(averaged)}. " if averaged else ""
    return f"{means}{spread}. The best of a column is bold."


def _figure_reading(findings: Findings) -> str:
    bands = "A band is one standard deviation over seeds. " * (len(findings.config["seeds"]) > 1)
    variants = "Each method is at its best grid point on validation data. " * (
        len(findings.lines) < len(findings.entrants)
    )
    return f"{bands}{variants}The thick line is the chosen model."


def _by_stations(findings: Findings) -> Table:
    title, ranked = findings.metric_title, findings.ranked
    counts = findings.shown_counts if len(findings.counts) > 1 else []
    overall = "Mean over counts" if counts else ""
    columns = [findings.names(findings.ranked)]
    for stations in counts:
        numbers = (findings.score(entrant, stations) for entrant in ranked)
        columns.append(findings.ranking(str(stations), numbers, f"Test {title} by station count"))
    for split in ("test", "validation"):
        numbers = (findings.score(entrant, split=split) for entrant in ranked)
        columns.append(findings.ranking(split.capitalize(), numbers, overall))
    caption = f"In the order of validation error. {_reading(findings)}"
    return Table("scores", f"Test {title} with {percent(findings.ratios[-1])} of the labels", caption, columns)


def _ratio_group(findings: Findings, ratio: float) -> str:
    return f"{percent(ratio)} of labels ({findings.labels('train', ratio):,})"


def _by_labels(findings: Findings) -> Table:
    columns = [findings.names(findings.ranked)]
    for ratio, stations in product(findings.ratios, findings.key_counts):
        numbers = (findings.score(entrant, stations, ratio) for entrant in findings.ranked)
        columns.append(findings.ranking(counted(stations, "station"), numbers, _ratio_group(findings, ratio)))
    sampling = "in blocks of time" if findings.config["label_sampling"] == "blocks" else "at random"
    caption = (
        f"Training labels are taken {sampling}; their number is in brackets. At every ratio, "
        f"{findings.labels('validation'):,} validation labels were used besides, and the parameters are those tuned "
        f"at the largest. {_reading(findings)}"
    )
    return Table("scores-by-labels", f"Test {findings.metric_title} by label ratio and station count", caption, columns)


def _worst_subsets(findings: Findings) -> Table:
    columns = [findings.names(findings.ranked)]
    several = len(findings.ratios) > 1
    for ratio, stations in product(findings.ratios, findings.key_counts if several else findings.shown_counts):
        numbers = (findings.worst(entrant, stations, ratio)[1] for entrant in findings.ranked)
        title = counted(stations, "station") if several else str(stations)
        columns.append(findings.ranking(title, numbers, _ratio_group(findings, ratio) if several else "Stations"))
    caption = "What to expect if the most useful stations fail: of the scored subsets of each size, the one with the"
    caption += " worst mean over seeds. tables/all-scores.csv names each."
    return Table("worst-subsets", f"Test {findings.metric_title} of the worst subset", caption, columns)


def _every_score(findings: Findings) -> Table:
    rows = list(product(findings.ranked, findings.ratios, findings.counts))
    worst = [findings.worst(entrant, stations, ratio) for entrant, ratio, stations in rows]
    columns = [
        Column("Method", [entrant.method for entrant, _, _ in rows]),
        Column("Variant", [entrant.variant for entrant, _, _ in rows]),
        Column("Label ratio", [Number(ratio) for _, ratio, _ in rows]),
        Column("Stations", [count(stations) for _, _, stations in rows]),
        *(
            Column(split.capitalize(), [findings.score(entrant, n, ratio, split) for entrant, ratio, n in rows])
            for split in ("validation", "test")
        ),
        Column("Worst test", [number for _, number in worst]),
        Column("Worst subset", [subset for subset, _ in worst]),
    ]
    return Table("all-scores", f"Every {findings.metric_title}", _reading(findings), columns, on_page=False)


def _height_in(findings: Findings) -> float:
    return max(3.2, 0.5 + 0.24 * len(findings.lines))


def _station_chart(findings: Findings) -> Chart:
    figure, [[axes]] = drawing.panels(1, 1, _height_in(findings) + 0.4, 8)
    handles, values = {}, []
    for label, entrant in findings.lines.items():
        numbers = [findings.score(entrant, stations) for stations in findings.counts]
        handles[label] = drawing.leader_line(axes, findings, entrant, findings.counts, numbers)
        values += [number.value for number in numbers]
    axes.set(xlabel="Stations available", ylabel=f"Test {findings.metric_title}")
    drawing.whole_ticks(axes)
    drawing.value_axis(axes, values, percent=findings.classifies)
    drawing.legend(figure, handles)
    title = f"Test {findings.metric_title} against station count"
    return Chart("by-stations", title, _figure_reading(findings), figure)


def _label_chart(findings: Findings) -> Chart:
    counts = findings.key_counts if findings.most_stations > 1 else [OVERALL]
    figure, [row] = drawing.panels(1, len(counts), _height_in(findings), 6 + len(counts), sharey=True)
    handles, values = {}, []
    for axes, stations in zip(row, counts, strict=True):
        for label, entrant in findings.lines.items():
            numbers = [findings.score(entrant, stations, ratio) for ratio in findings.ratios]
            handles[label] = drawing.leader_line(axes, findings, entrant, range(len(numbers)), numbers)
            values += [number.value for number in numbers]
        axes.set(title=counted(stations, "station") if stations else "", xlabel="Training labels (%)")
        axes.set_xticks(range(len(findings.ratios)), [f"{100 * ratio:g}" for ratio in findings.ratios])
    for axes in row:
        drawing.value_axis(axes, values, percent=findings.classifies)
    row[0].set_ylabel(f"Test {findings.metric_title}")
    drawing.legend(figure, handles)
    return Chart("by-labels", f"Test {findings.metric_title} against label ratio", _figure_reading(findings), figure)
