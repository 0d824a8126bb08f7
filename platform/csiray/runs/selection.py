"""Choosing the model to serve, on validation error alone, and describing it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import mean, median
from typing import Any

import numpy as np
import pyarrow.compute as pc

from csiray.runs.fits import Fit
from csiray.runs.folder import Cell, Run


def at_most_labels(cells: Sequence[Cell]) -> dict[tuple[str, str], list[Cell]]:
    """The cells at the largest label ratio, by method and variant."""
    largest = max(cell.label_ratio for cell in cells)
    groups = defaultdict(list)
    for cell in cells:
        if cell.label_ratio == largest:
            groups[cell.method, cell.variant].append(cell)
    return dict(groups)


def choose_best(cells: Sequence[Cell]) -> tuple[str, str]:
    groups = at_most_labels(cells)
    return min(groups, key=lambda name: mean(cell.validation_error for cell in groups[name]))


def final_fit(run: Run) -> Fit:
    """The best method's best seed, or after cross-validation a new fit of it on all the data."""
    cells = at_most_labels(run.manifest.cells)[run.manifest.best]
    cell = min(cells, key=lambda cell: cell.validation_error)
    params, fold = cell.params, None if len({cell.fold for cell in cells}) > 1 else cell.fold
    histories = [run.record(cell.folder)["history"] for cell in cells]
    if fold is None and params.train.decay == "none" and all(h and "validation" in h[0] for h in histories):
        # With no data left to stop on, train for as long as the folds did.
        best_epochs = [1 + np.argmin([entry["validation"] for entry in history]) for history in histories]
        epochs = min(math.ceil(median(best_epochs)), params.train.epochs)
        params = params.model_copy(update={"train": params.train.model_copy(update={"epochs": epochs})})
    sampling = run.manifest.config["label_sampling"]
    return Fit(run.folder, cell.dataset, params, cell.seed, fold, cell.method, cell.label_ratio, sampling)


def model_card(run: Run, fit: Fit) -> dict[str, Any]:
    """Scores are the chosen method's means over seeds and folds."""
    groups = at_most_labels(run.manifest.cells)
    method, variant = run.manifest.best
    metric = "accuracy" if fit.problem.target.kind == "classes" else "rmse"
    chosen = {"method": method, "variant": variant, "label_ratio": fit.label_ratio, "metric": metric}
    results = run.results
    for name, value in chosen.items():
        results = results.filter(pc.field(name) == value)
    means = results.group_by(["split", "stations"], use_threads=False).aggregate([("value", "mean")])
    scores: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for row in means.sort_by("stations").to_pylist():
        scores[row["split"]][str(row["stations"])] = row["value_mean"]
    has_constant = any(name == "constant" for name, _ in groups)
    return chosen | {
        "protocol": run.manifest.config["protocol"],
        "simulated": run.manifest.config["data"]["root"] is None,
        "seed": fit.seed,
        "trained_on": "all the data" if fit.fold is None else "the training split",
        "scores_by_station_count": dict(scores),
        "beats_constant": method != "constant" if has_constant else None,
        "provenance": run.manifest.provenance,
    }
