"""Clip networks: their input, layers, settings and cost, and what each part adds."""

import math
from collections.abc import Iterator
from itertools import pairwise
from statistics import mean
from typing import Any

import numpy as np

from csiray.report import drawing
from csiray.report.anatomy import Anatomy
from csiray.report.blocks import Block, Chart, Column, Number, Table, count
from csiray.report.findings import Entrant, Findings
from csiray.report.palette import INK
from csiray.report.published import THEIRS, clip_figures, ours

_ABLATION = {
    "wicsnet": "nothing",
    "as_resnet18_simam": "CS-SSD",
    "as_resnet18": "CS-SSD, SimAM",
    "resnet18": "CS-SSD, SimAM, asymmetric strides",
}
_SETUP = {
    "shape": "Input (channels, time, subcarriers)",
    "classes": "Classes",
    "folds": "Folds",
    "epochs": "Most epochs",
    "optimizer": "Optimizer",
    "batch_size": "Batch size",
}


def clips(findings: Findings) -> Iterator[Block]:
    if findings.dataset.example:
        yield _signals(findings.dataset.example)
    networks = {entrant: anatomy for entrant in findings.ranked if (anatomy := findings.anatomy(entrant))}
    if networks:
        # The ablations' layers are among those of the whole network.
        shown = min(networks, key=lambda entrant: entrant.method != "wicsnet" and entrant.method in _ABLATION)
        yield _costs(findings, networks)
        yield from _ablation(findings, shown.variant)
        yield _layers(shown, networks[shown])
        yield _setup(findings, shown, networks[shown])


def _signals(steps: dict[str, list[float]]) -> Chart:
    figure, grid = drawing.panels(len(steps), 1, 0.4 + 1.05 * len(steps), 8)
    for [axes], (step, values) in zip(grid, steps.items(), strict=True):
        axes.plot(np.arange(len(values)), values, color=INK, linewidth=0.8)
        axes.set_title(f"{step.replace('dwt', 'DWT level ').replace('raw', 'raw amplitude')}: {len(values):,} steps")
        axes.locator_params(nbins=4)
        axes.margins(x=0)
    grid[-1, 0].set_xlabel("Time step")
    caption = "The subcarrier that moves most in one training clip, at each step. The last row is what a network sees."
    return Chart("signals", "Raw against compressed signals", caption, figure)


def _costs(findings: Findings, networks: dict[Entrant, Anatomy]) -> Table:
    seconds = [
        mean(findings.run.record(cell.folder)["seconds"] for cell in findings.cells(entrant)) for entrant in networks
    ]
    columns = [
        findings.names(networks),
        Column("Input", [str(anatomy.layers[0].shape) for anatomy in networks.values()]),
        Column("Training (s)", [Number(value, ",.1f") for value in seconds]),
        findings.ranking("Accuracy", (findings.score(entrant, findings.most_stations) for entrant in networks)),
        Column("Multiply-adds (M)", [Number(each.multiply_adds / 1e6, ",.1f") for each in networks.values()]),
        Column("Parameters", [count(anatomy.parameters) for anatomy in networks.values()]),
    ]
    caption = (
        "Training is the mean wall time of one fit, on the hardware of this run. Multiply-adds, which the Wi-CSNet "
        "paper calls FLOPs, count the convolutions and matrix products for one clip."
    )
    return Table("costs", "Time, test accuracy and cost", caption, columns)


def _ablation(findings: Findings, variant: str) -> Iterator[Table]:
    entrants = [Entrant(method, variant) for method in _ABLATION if Entrant(method, variant) in findings.entrants]
    if len(entrants) < 2:
        return
    scores = [findings.score(entrant, findings.most_stations) for entrant in entrants]
    steps = [math.nan, *(after.value - before.value for before, after in pairwise(scores))]
    columns = [
        findings.names(entrants),
        Column("Removed", [_ABLATION[entrant.method] for entrant in entrants]),
        findings.ranking("Accuracy", scores, ours(findings)),
        Column("Change", [Number(step, f"+{findings.spec}") for step in steps], ours(findings)),
    ]
    if published := clip_figures(findings).get("ablation"):
        theirs = [findings.number(published[entrant.method] / 100) for entrant in entrants]
        columns.append(Column("Accuracy", theirs, THEIRS))
    caption = "Test accuracy as the parts of Wi-CSNet are removed. A change is from the row above."
    yield Table("ablation", "What each part adds", caption, columns)


def _layers(entrant: Entrant, anatomy: Anatomy) -> Table:
    layers = anatomy.layers
    columns = [
        Column("Layer", [layer.name for layer in layers]),
        Column("Output", [str(layer.shape) for layer in layers]),
        Column("Stride", [str(layer.stride or "") for layer in layers]),
        Column("Parameters", [count(layer.parameters) for layer in layers]),
    ]
    caption = f"{sum(layer.parameters for layer in layers):,} parameters in all. Shapes are (channels, time, "
    caption += "subcarriers), and strides (time, subcarriers)."
    return Table("layers", f"The layers of {entrant}", caption, columns)


def _setup(findings: Findings, entrant: Entrant, anatomy: Anatomy) -> Table:
    cell = findings.best_cell(entrant)
    dataset = findings.dataset_of(entrant)
    own = {"shape": anatomy.layers[0].shape, "classes": len(dataset.target.names), "folds": dataset.folds}

    def column(title: str, settings: dict[str, Any]) -> Column:
        shown = settings | {"shape": tuple(settings["shape"])}
        return Column(title, [str(shown[name]) for name in _SETUP])

    columns = [Column("Setting", list(_SETUP.values())), column(ours(findings), cell.params.train.plain() | own)]
    if published := clip_figures(findings).get("setup"):
        columns.append(column(THEIRS, published))
    return Table("setup", f"How {entrant} was trained", "", columns)
