"""Choosing the model to serve, on validation error alone, and storing it as the run's bundle."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import mean, median
from typing import Any

import numpy as np
import pyarrow.compute as pc

from csiray.bundle.smoothing import agility
from csiray.bundle.store import save_bundle
from csiray.evaluation.calibration import Calibration, column_scales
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


def final_fit(run: Run, fits: Sequence[Fit]) -> Fit:
    """The best method's best seed, or after cross-validation a new fit of it on all the data.

    `fits` are those of the run's cells, in their order.
    """
    cells = at_most_labels(run.manifest.cells)[run.manifest.best]
    fit = fits[run.manifest.cells.index(min(cells, key=lambda cell: cell.validation_error))]
    if len({cell.fold for cell in cells}) == 1:
        return fit
    params, histories = fit.params, [run.record(cell.folder)["history"] for cell in cells]
    if params.train.decay == "none" and all(history and "validation" in history[0] for history in histories):
        # With no data left to stop on, train for as long as the folds did.
        best_epochs = [1 + int(np.argmin([entry["validation"] for entry in history])) for history in histories]
        epochs = min(math.ceil(median(best_epochs)), params.train.epochs)
        params = params.model_copy(update={"train": params.train.model_copy(update={"epochs": epochs})})
    return replace(fit, params=params, fold=None)


def write_best(run: Run, fit: Fit) -> None:
    """A model that was refitted on all the data takes the mean of the folds' conformal thresholds."""
    cells = at_most_labels(run.manifest.cells)[run.manifest.best]
    scores = [run.scores(cell, "validation") for cell in cells if fit.fold is None or cell.seed == fit.seed]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        thresholds = np.nanmean([own.thresholds for own in scores], axis=0)
    training, target = fit.samples("train", features=False), fit.problem.target
    evaluation = run.manifest.config["evaluation"]
    scales = column_scales(target, training.target)
    save_bundle(
        run.best,
        fit.model(),
        method=fit.method,
        **vars(fit.problem),
        calibration=Calibration.of(evaluation["coverage"], scales, scores[0].subsets, thresholds),
        agility=agility(target, training),
        min_stations=evaluation["min_stations"],
        card=_card(run, fit),
    )


def _card(run: Run, fit: Fit) -> dict[str, Any]:
    """Scores are the chosen method's means over seeds and folds."""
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
    has_constant = any(cell.method == "constant" for cell in run.manifest.cells)
    return chosen | {
        "protocol": run.manifest.config["protocol"],
        "simulated": run.manifest.simulated,
        "seed": fit.seed,
        "trained_on": "all the data" if fit.fold is None else "the training split",
        "scores_by_station_count": dict(scores),
        "beats_constant_on_validation": method != "constant" if has_constant else None,
        "provenance": run.manifest.provenance,
    }
