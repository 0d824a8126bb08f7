"""This run beside the tables of the paper whose experiment it repeats."""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from csiray.report.blocks import Block, Column, Entry, Number, Table, Text, count, counted
from csiray.report.findings import Findings, percent
from csiray.report.published import THEIRS, clip_figures, ours, window_tables


def papers(findings: Findings) -> Iterator[Block]:
    tables, figures = window_tables(findings), clip_figures(findings)
    if tables or figures:
        yield Text(
            "The paper's figures were measured by its authors, on their data and hardware. "
            + ("This run's data is simulated, so" if findings.simulated else "Unless data and settings are the same,")
            + " compare the order of the methods and not the values.",
            "caution",
        )
    for table in tables:
        yield from _window_tables(findings, table)
    if figures:
        yield _other_models(findings, figures)
    if "layouts" in figures:
        yield _layouts(figures["layouts"])


def _window_tables(findings: Findings, table: dict[str, Any]) -> Iterator[Table]:
    """The paper's table, then this run in the same shape if it has any of those conditions."""
    conditions, number = list(product(table["label_ratios"], table["stations"])), table["table"]

    def columns(rows: Iterable[list[Number]]) -> list[Column]:
        return [
            findings.ranking(counted(stations, "station"), scores, f"{percent(ratio)} of labels")
            for (ratio, stations), scores in zip(conditions, zip(*rows, strict=True), strict=True)
        ]

    theirs = columns([Number(value, ".4f") for value in values] for values in table["rmse"].values())
    yield Table(
        f"paper-table-{number.lower()}",
        f"The CroSSL paper's Table {number}, measured on the authors' data",
        "Test RMSE, averaged over the subsets of each size.",
        [Column(THEIRS, list(table["rmse"])), *theirs],
    )
    entrants = [findings.leaders[method] for method in table["rmse"] if method in findings.leaders]
    rows = [[findings.score(entrant, stations, ratio) for ratio, stations in conditions] for entrant in entrants]
    if any(not math.isnan(score.value) for row in rows for score in row):
        yield Table(
            f"our-table-{number.lower()}",
            f"This run in the shape of Table {number}",
            "A dash is a label ratio or station count that this run does not have.",
            [findings.names(entrants, ours(findings)), *columns(rows)],
        )


def _other_models(findings: Findings, figures: dict[str, Any]) -> Table:
    rows: list[tuple[Entry, str, float, float]] = [
        (name, THEIRS, model["accuracy"] / 100, model.get("million_parameters", math.nan))
        for name, model in figures["models"].items()
    ]
    for entrant in findings.leaders.values():
        if anatomy := findings.anatomy(entrant):
            accuracy = findings.score(entrant, findings.most_stations).value
            rows.append((findings.name(entrant), ours(findings), accuracy, anatomy.parameters / 1e6))
    names, sources, accuracies, sizes = zip(*rows, strict=True)
    columns = [
        Column("Model", names),
        Column("Measured", sources),
        Column("Accuracy", list(map(findings.number, accuracies))),
        Column("Parameters (M)", [Number(size, ".2f") for size in sizes]),
    ]
    caption = "The other models are as that paper quotes them. It splits at random; this run's split is "
    caption += f"by {findings.config['data']['split']['by'] or 'the default rule'}."
    return Table(f"paper-table-{figures['table']}", f"The Wi-CSNet paper's Table {figures['table']}", caption, columns)


def _layouts(rows: list[dict[str, Any]]) -> Table:
    columns = [
        Column("Method", [row["method"] for row in rows]),
        Column("Input", [str(tuple(row["shape"])) for row in rows]),
        Column("Training (s)", [count(row["seconds"]) for row in rows], THEIRS),
        Column("Accuracy", [Number(row["accuracy"] / 100, ".2%") for row in rows], THEIRS),
        Column("FLOPs (M)", [count(1000 * row.get("gflops", math.nan)) for row in rows], THEIRS),
    ]
    caption = "Times are on an RTX 4090. This run's counterpart is the table of costs."
    return Table("paper-table-4", "The Wi-CSNet paper's Table 4", caption, columns)
