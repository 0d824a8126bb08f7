"""Losses by epoch."""

from collections.abc import Iterator

import numpy as np

from csiray.report import drawing
from csiray.report.blocks import Block, Chart
from csiray.report.findings import Entrant, Findings

_PRETRAINING, _TRAINING, _VALIDATION = "Pre-training loss, rescaled", "Training loss", "Validation error"


def curves(findings: Findings) -> Iterator[Block]:
    panels = {title: found for title, found in _collect(findings).items() if found}
    if not panels:
        return
    methods = len({entrant for found in panels.values() for entrant in found})
    figure, [row] = drawing.panels(1, len(panels), max(2.8, 0.5 + 0.24 * methods), 3 + 2 * len(panels))
    handles = {}
    for axes, (title, found) in zip(row, panels.items(), strict=True):
        for entrant, values in found.items():
            style = drawing.line_style(findings, entrant) | {"marker": "o" if len(values) == 1 else ""}
            [handles[entrant.method]] = axes.plot(np.arange(len(values)) + 1, values, **style)
        axes.set(title=title, xlabel="Epoch")
        drawing.whole_ticks(axes, 4)
        drawing.value_axis(axes, [value for values in found.values() for value in values])
    drawing.legend(figure, {method: handles[method] for method in findings.leaders if method in handles})
    caption = "Each method's fit with the lowest validation error. A forest has no epochs."
    if _PRETRAINING in panels:
        caption += " The objectives differ, so each pre-training loss runs from its lowest (0) to its highest (1)."
    if "ensemble" in handles:
        caption += " The ensemble's members follow one another."
    yield Chart("curves", "Training curves", caption, figure)


def _collect(findings: Findings) -> dict[str, dict[Entrant, list[float]]]:
    panels: dict[str, dict[Entrant, list[float]]] = {_PRETRAINING: {}, _TRAINING: {}, _VALIDATION: {}}
    for entrant in findings.leaders.values():
        cell = findings.best_cell(entrant)
        history = findings.run.record(cell.folder)["history"]
        for title, quantity in ((_TRAINING, "loss"), (_VALIDATION, "validation")):
            if values := [epoch[quantity] for epoch in history if quantity in epoch]:
                panels[title][entrant] = values
        if cell.encoder:
            losses = np.array([epoch["loss"] for epoch in findings.run.record(cell.encoder)["history"]])
            panels[_PRETRAINING][entrant] = ((losses - losses.min()) / (np.ptp(losses) or 1)).tolist()
    return panels
