"""This run beside the tables of the paper whose experiment it repeats."""

import math
from collections.abc import Iterator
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
        yield _window_table(findings, table)
    if figures:
        yield _other_models(findings, figures)
    if "layouts" in figures:
        yield _layouts(figures["layouts"])


def _window_table(findings: Findings, table: dict[str, Any]) -> Table:
    conditions = list(product(table["label_ratios"], table["stations"]))
    rows: list[list[Entry]] = []
    for method, values in table["rmse"].items():
        entrant = findings.leaders.get(method)
        rows.append([method, THEIRS, *(Number(value, ".4f") for value in values)])
        own = [findings.score(entrant, stations, ratio).value for ratio, stations in conditions] if entrant else []
        if entrant and not all(map(math.isnan, own)):
            rows.append([findings.name(entrant), ours(findings), *map(findings.number, own)])
    names, sources, *scores = zip(*rows, strict=True)
    columns = [Column("Method", names), Column("Measured", sources)]
    for (ratio, stations), numbers in zip(conditions, scores, strict=True):
        columns.append(Column(counted(stations, "station"), numbers, f"{percent(ratio)} of labels"))
    caption = "Test RMSE, averaged over the subsets of each size. This run has a value where it has the same method, "
    caption += "label ratio and station count."
    return Table(
        f"paper-table-{table['table'].lower()}", f"The CroSSL paper's Table {table['table']}", caption, columns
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
        Column("FLOPs (G)", [Number(row.get("gflops", math.nan), ".3f") for row in rows], THEIRS),
    ]
    caption = "Times are on an RTX 4090. This run's counterpart is the table of costs."
    return Table("paper-table-4", "The Wi-CSNet paper's Table 4", caption, columns)
