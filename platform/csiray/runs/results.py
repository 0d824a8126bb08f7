"""Gathering the pieces of a run into its tables and its manifest."""

import json
import platform
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa

import csiray
from csiray import storage
from csiray.config.run import Config
from csiray.evaluation.metrics import error_of, macro_f1
from csiray.evaluation.scores import Scores
from csiray.methods.method import Problem
from csiray.runs.folder import FORMAT_VERSION, MANIFEST, Cell, Manifest
from csiray.runs.scoring import SCORED_SPLITS, Scoring, read_scores, subset_name
from csiray.runs.selection import choose_best
from csiray.runs.studies import Study, export_studies
from csiray.runs.variants import Variant

_TRIALS = pa.schema(
    {
        "method": pa.string(),
        "variant": pa.string(),
        "fold": pa.int64(),
        "number": pa.int64(),
        "state": pa.string(),
        "value": pa.float64(),
        "seconds": pa.float64(),
        "params": pa.string(),
        "error": pa.string(),
    }
)


def write_trials(run: str, studies: Sequence[tuple[Variant, Study]]) -> None:
    rows = [
        record
        | {
            "method": variant.method,
            "variant": variant.label,
            "fold": study.fit.fold,
            "params": json.dumps(record["params"]),
        }
        for variant, study in studies
        for record in study.records()
    ]
    storage.write_table(storage.join(run, "trials.parquet"), pa.Table.from_pylist(rows, _TRIALS))
    if rows:
        export_studies([study for _, study in studies if study.budget], storage.join(run, "optuna.db"))
    else:
        storage.remove(storage.join(run, "optuna.db"))


def write_results(
    run: str, config: Config, scored: Sequence[tuple[Variant, Scoring]], cluster: Mapping[str, Any]
) -> None:
    cells, results, predictions = [], [], []
    for variant, scoring in scored:
        fit, problem = scoring.fit, scoring.fit.problem
        scores = {split: read_scores(scoring.folder, split) for split in SCORED_SPLITS}
        errors = {f"{split}_error": scores[split].mean_error(problem.target.kind).item() for split in SCORED_SPLITS}
        cell = Cell(
            method=variant.method,
            variant=variant.label,
            seed=fit.seed,
            fold=fit.fold or 0,
            label_ratio=fit.label_ratio,
            dataset=fit.dataset,
            params=fit.params,
            folder=storage.relative(fit.folder, run),
            scores=storage.relative(scoring.folder, run),
            encoder=storage.relative(fit.encoder.folder, run) if fit.encoder else None,
            **errors,
        )
        cells.append(cell)
        for split in SCORED_SPLITS:
            results += [_named(table, cell, split) for table in _result_tables(scores[split], problem)]
        predictions.append(
            _named(storage.read_table(storage.join(scoring.folder, "predictions.parquet")), cell, "test")
        )
    storage.write_table(storage.join(run, "results.parquet"), pa.concat_tables(results))
    storage.write_table(
        storage.join(run, "predictions.parquet"), pa.concat_tables(predictions, promote_options="default")
    )
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        config=config.plain(),
        cells=cells,
        best=choose_best(cells),
        provenance=_provenance(cluster),
    )
    storage.write_json(storage.join(run, MANIFEST), manifest.plain())


def _result_tables(scores: Scores, problem: Problem) -> Iterator[pa.Table]:
    scored = scores.samples.sum(axis=1) > 0
    samples = scores.samples[scored].sum(axis=1)
    error = error_of(problem.target.kind, scores.losses[scored].sum(axis=1) / samples)
    metrics = {"rmse": error}
    if problem.target.kind == "classes":
        metrics = {"accuracy": 1 - error, "macro_f1": np.array(list(map(macro_f1, scores.confusion[scored])))}
    metrics["coverage"] = np.where(np.isnan(scores.thresholds[scored]), np.nan, scores.covered[scored] / samples)
    for metric, values in metrics.items():
        yield pa.table(
            {
                "stations": scores.subsets[scored].sum(axis=1),
                "subset": [subset_name(problem.inputs.stations, subset) for subset in scores.subsets[scored]],
                "n": samples.astype(np.int64),
                "metric": pa.repeat(metric, len(samples)),
                "value": values,
            }
        ).filter(~np.isnan(values) | (metric != "coverage"))


def _named(table: pa.Table, cell: Cell, split: str) -> pa.Table:
    names = {name: pa.repeat(value, table.num_rows) for name, value in (cell.identity() | {"split": split}).items()}
    return pa.table(names | dict(zip(table.column_names, table.columns, strict=True)))


def _provenance(cluster: Mapping[str, Any]) -> dict[str, Any]:
    libraries = {name: version(name) for name in ("ray", "torch", "numpy", "scikit-learn", "optuna")}
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"csiray": csiray.__version__, "python": platform.python_version(), **libraries},
        "platform": f"{platform.system()} {platform.machine()}",
        "cluster": dict(cluster),
    }
