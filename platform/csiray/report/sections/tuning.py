"""What the sweeps tried, and the values that they ended with."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from csiray.config.dotted import flatten
from csiray.methods.table import METHODS
from csiray.report import drawing
from csiray.report.blocks import MISSING, Block, Chart, Column, Listing, Number, Table, count
from csiray.report.findings import Entrant, Findings
from csiray.report.published import THEIRS, ours, window_tables

_STATES = {"complete": "Complete", "pruned": "Pruned", "fail": "Failed"}
_MOST_DOTTED = 5

Studies = dict[Entrant, pd.DataFrame]


def tuning(findings: Findings) -> Iterator[Block]:
    trials = findings.run.trials.to_pandas()
    found = {Entrant(*name): own for name, own in trials.groupby(["method", "variant"])}
    studies = {entrant: found[entrant] for entrant in findings.ranked if entrant in found}
    if any(entrant in studies for entrant in findings.leaders.values()):
        yield _history(findings, studies)
    if studies:
        yield _effort(findings, studies)
    if failures := [
        f"{Entrant(row.method, row.variant)}, fold {row.fold}, trial {row.number}: {row.error}"
        for row in trials[trials["state"] == "fail"].itertuples()
    ]:
        yield Listing("Failed trials", "\n".join(failures), folded=True)
    yield from _tuned_values(findings, studies)


def _error_title(findings: Findings) -> str:
    return "Validation RMSE" + " of probabilities" * findings.classifies


def _history(findings: Findings, studies: Studies) -> Chart:
    entrants = [entrant for entrant in findings.leaders.values() if entrant in studies]
    fold, dotted = findings.best_cell(findings.chosen).fold, len(entrants) <= _MOST_DOTTED
    figure, [[axes]] = drawing.panels(1, 1, max(3, 0.5 + 0.24 * len(entrants)), 8)
    handles, shown = {}, []
    for entrant in entrants:
        own = studies[entrant][studies[entrant]["fold"] == fold].sort_values("number")
        values = own["value"].where(own["state"] == "complete").to_numpy()
        style, numbers = drawing.line_style(findings, entrant), own["number"].to_numpy() + 1
        [handles[entrant.method]] = axes.step(numbers, np.fmin.accumulate(values), where="mid", **style)
        shown += [*np.fmin.accumulate(values)]
        if dotted or entrant == findings.chosen:
            axes.plot(numbers, values, "o", color=style["color"], alpha=0.6, markeredgewidth=0)
            shown += [*values]
    axes.set(xlabel="Trial", ylabel=_error_title(findings))
    drawing.whole_ticks(axes)
    drawing.value_axis(axes, shown)
    drawing.legend(figure, handles)
    caption = f"Lines are the best so far, and dots the completed trials{'' if dotted else ' of the chosen method'}."
    caption += f" This is fold {fold}; each fold has a sweep of its own." * (findings.dataset.folds > 1)
    return Chart("tuning", "Tuning history", caption, figure)


def _effort(findings: Findings, studies: Studies) -> Table:
    spec = ".4f" if findings.classifies else findings.spec
    complete = [own[own["state"] == "complete"] for own in studies.values()]
    first = [Number(own["value"][own["number"] == 0].mean(), spec) for own in complete]
    best = [Number(own.groupby("fold")["value"].min().mean(), spec) for own in complete]
    columns = [
        findings.names(studies),
        *(
            Column(title, [count((own["state"] == state).sum()) for own in studies.values()], "Trials")
            for state, title in _STATES.items()
        ),
        Column("First trial", first, _error_title(findings)),
        Column("Best trial", best, _error_title(findings)),
        Column("Time (s)", [Number(own["seconds"].sum(), ",.1f") for own in studies.values()]),
    ]
    caption = "A trial's error is a quick estimate, from one random subset of each size for each sample."
    caption += " Trials and times are summed over folds, and errors averaged." * (findings.dataset.folds > 1)
    return Table("trials", "Each method's sweep", caption, columns)


def _tuned_values(findings: Findings, studies: Studies) -> Iterator[Table]:
    rows = []
    for method, entrant in findings.leaders.items():
        searched = list(json.loads(studies[entrant]["params"].iloc[0])) if entrant in studies else []
        beside_paper = window_tables(findings) and method in METHODS
        published = METHODS[method].paper_tuned(findings.dataset.target) if beside_paper else {}
        by_fold = [flatten(cells[0].params.plain()) for cells in findings.folds(entrant)]
        for name in sorted({*searched, *published}):
            used = _across_folds([params[name] for params in by_fold]) + " (not searched)" * (name not in searched)
            rows.append((entrant, name, used, _setting(published[name]) if name in published else MISSING))
    if not rows:
        return
    entrants, names, values, theirs = zip(*rows, strict=True)
    columns = [findings.names(entrants), Column("Parameter", names), Column(ours(findings), values)]
    caption = "The values that every seed and label ratio was trained with."
    caption += " A range spans the folds' own values." * (findings.dataset.folds > 1)
    if set(theirs) != {MISSING}:
        columns.append(Column(THEIRS, theirs))
        caption += " The paper's are from its Table III."
    yield Table("tuned-values", "Tuned values", caption, columns)


def _setting(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _across_folds(values: list[Any]) -> str:
    distinct = list(dict.fromkeys(map(_setting, values)))
    if len(distinct) > 1 and all(isinstance(value, int | float) for value in values):
        return f"{_setting(min(values))} to {_setting(max(values))}"
    return ", ".join(distinct)
