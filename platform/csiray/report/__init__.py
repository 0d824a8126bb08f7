"""The report: tables, figures and HTML."""

from collections.abc import Sequence

from csiray.runs.folder import Run


def write_report(runs: Sequence[Run], path: str) -> None:
    pass


def summarize(run: Run) -> str:
    r = run.results.to_pandas()
    r = r[r.metric != "macro_f1"].groupby(["split", "label_ratio", "method", "variant", "stations"]).value.mean().unstack()
    r["mean"] = r.mean(axis=1)
    return r.round(4).to_string() + f"\n{run.manifest.best}"
