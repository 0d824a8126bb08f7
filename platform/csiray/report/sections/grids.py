"""Heatmaps of the methods whose grid crosses two settings, such as the two masking rates."""

import re
from collections.abc import Iterator

import numpy as np
from matplotlib.patches import Rectangle

from csiray.report import drawing
from csiray.report.blocks import Block, Chart, counted
from csiray.report.findings import Entrant, Findings

# A value can be a list, so only a comma before `name=` separates two settings.
_SEPARATOR = re.compile(r", (?=[\w.]+=)")
_CHOICE_COLOUR = "#c1121f"


def grids(findings: Findings) -> Iterator[Block]:
    number = 0
    for method, leader in findings.leaders.items():
        points = {entrant: _point(entrant) for entrant in findings.entrants if entrant.method == method}
        crossed = [name for name in points[leader] if len({point.get(name) for point in points.values()}) > 1]
        if len(crossed) > 1 and method != "constant":
            number += 1
            crossed.sort(key=lambda name: not name.endswith("mask_rate"))
            yield _chart(findings, f"grid-{number}", leader, points, crossed)


def _point(entrant: Entrant) -> dict[str, str]:
    return dict(setting.partition("=")[::2] for setting in _SEPARATOR.split(entrant.variant))


def _chart(
    findings: Findings, name: str, leader: Entrant, points: dict[Entrant, dict[str, str]], crossed: list[str]
) -> Chart:
    down, across, *held = crossed
    best = points[leader]
    rows, columns = (
        list(dict.fromkeys(point[axis] for point in points.values() if axis in point)) for axis in (down, across)
    )
    counts = findings.key_counts
    values = np.full((len(counts), len(rows), len(columns)), np.nan)
    for entrant, point in points.items():
        if point.keys() == best.keys() and all(point[setting] == best[setting] for setting in held):
            scores = [findings.score(entrant, stations).value for stations in counts]
            values[:, rows.index(point[down]), columns.index(point[across])] = scores

    # Wide grids go one below another, so that their numbers stay legible.
    shape = (1, len(counts)) if len(columns) * len(counts) <= 15 else (len(counts), 1)
    width_in = min(0.8 + shape[1] * max(0.62 * len(columns), 2), drawing.WIDTH_IN)
    figure, grid = drawing.panels(*shape, shape[0] * (0.85 + 0.4 * len(rows)), width_in, sharey=True)
    colours = "YlGnBu" if findings.classifies else "YlGnBu_r"
    for axes, stations, panel in zip(grid.flat, counts, values, strict=True):
        known = panel[np.isfinite(panel)]
        limits = (known.min(), known.max()) if len(known) else (0, 1)
        drawing.heatmap(axes, panel, findings.spec, colours, limits)
        corner = (columns.index(best[across]) - 0.5, rows.index(best[down]) - 0.5)
        axes.add_patch(Rectangle(corner, 1, 1, fill=False, color=_CHOICE_COLOUR, linewidth=2, clip_on=False))
        slant = drawing.SLANTED if max(map(len, columns)) > 6 else {}
        axes.set_xticks(range(len(columns)), list(map(drawing.short, columns)), **slant)
        axes.set_yticks(range(len(rows)), list(map(drawing.short, rows)))
        axes.set(title=counted(stations, "station"), xlabel=across)
    for axes in grid[:, 0]:
        axes.set_ylabel(down)
    caption = "Darker is better, on each panel's own scale. The frame marks the best point on validation data."
    caption += "".join(f" {setting} is held at {best[setting]}." for setting in held)
    return Chart(name, f"Test {findings.metric_title} of {leader.method} over its grid", caption, figure)
