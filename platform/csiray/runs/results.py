"""Gathering the pieces of a run into its tables and its manifest."""

import json
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

import csiray
from csiray import storage
from csiray.config.run import Config
from csiray.evaluation.metrics import error_of, macro_f1
from csiray.evaluation.scores import Scores
from csiray.methods.method import Problem
from csiray.runs.folder import FORMAT_VERSION, MANIFEST, Cell, Manifest
from csiray.runs.scoring import SCORED_SPLITS, Scoring, read_scores, subset_names
from csiray.runs.selection import choose_best
from csiray.runs.studies import Study, export_studies
from csiray.runs.variants import Variant
from csiray.simulate import is_simulated

_TABLES_AT_A_TIME = 64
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
    """The tables are written as they are gathered, so that the driver never holds them."""
    # Until the new manifest is there, the old one must not vouch for tables that are no longer its own.
    storage.remove(storage.join(run, MANIFEST))
    cells = []
    with (
        _appending(storage.join(run, "results.parquet")) as add_results,
        _appending(storage.join(run, "predictions.parquet")) as add_predictions,
    ):
        stored = storage.concurrently(_read_scoring, [scoring for _, scoring in scored])
        for (variant, scoring), (scores, predictions) in zip(scored, stored, strict=True):
            cells.append(cell := _cell(run, variant, scoring, scores))
            for split in SCORED_SPLITS:
                add_results(_named(_result_table(scores[split], scoring.fit.problem), cell, split))
            add_predictions(_named(predictions, cell, "test"))
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        config=config.plain(),
        cells=cells,
        best=choose_best(cells),
        provenance=_provenance(cluster),
        simulated_root=bool(config.data.root and is_simulated(config.data.root)),
    )
    storage.write_json(storage.join(run, MANIFEST), manifest.plain())


def _read_scoring(scoring: Scoring) -> tuple[dict[str, Scores], pa.Table]:
    scores = {split: read_scores(scoring.folder, split) for split in SCORED_SPLITS}
    return scores, storage.read_table(storage.join(scoring.folder, "predictions.parquet"))


def _cell(run: str, variant: Variant, scoring: Scoring, scores: Mapping[str, Scores]) -> Cell:
    fit, kind = scoring.fit, scoring.fit.problem.target.kind
    return Cell(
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
        validation_error=scores["validation"].mean_error(kind).item(),
        test_error=scores["test"].mean_error(kind).item(),
    )


def _result_table(scores: Scores, problem: Problem) -> pa.Table:
    scored = scores.samples.sum(axis=1) > 0
    samples, subsets = scores.samples[scored].sum(axis=1), scores.subsets[scored]
    error = error_of(problem.target.kind, scores.losses[scored].sum(axis=1) / samples)
    metrics = {"rmse": error}
    if problem.target.kind == "classes":
        metrics = {"accuracy": 1 - error, "macro_f1": np.array(list(map(macro_f1, scores.confusion[scored])))}
    metrics["coverage"] = np.where(np.isnan(scores.thresholds[scored]), np.nan, scores.covered[scored] / samples)
    names, values = np.repeat(list(metrics), len(samples)), np.concatenate(list(metrics.values()))
    columns = {
        "stations": np.tile(subsets.sum(axis=1), len(metrics)),
        "subset": pa.array(subset_names(problem.inputs.stations, subsets) * len(metrics), pa.string()),
        "n": np.tile(samples.astype(np.int64), len(metrics)),
        "metric": names,
        "value": values,
    }
    return pa.table(columns).filter(~np.isnan(values) | (names != "coverage"))


@contextmanager
def _appending(path: str) -> Iterator[Callable[[pa.Table], None]]:
    """Gives a function that adds a table's rows to a Parquet file."""
    held: list[pa.Table] = []
    writers: list[parquet.ParquetWriter] = []

    def flush() -> None:
        table = pa.concat_tables(held)
        if not writers:
            writers.append(stack.enter_context(parquet.ParquetWriter(file, table.schema)))
        writers[0].write_table(table)
        held.clear()

    def add(table: pa.Table) -> None:
        if len(held) == _TABLES_AT_A_TIME:
            flush()
        held.append(table)

    with storage.open_output(path) as file, ExitStack() as stack:
        yield add
        flush()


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
