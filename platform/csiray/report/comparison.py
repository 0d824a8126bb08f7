"""Several runs side by side."""

import json
import math
from collections.abc import Iterator
from itertools import cycle

from csiray.config.dotted import flatten
from csiray.report import drawing
from csiray.report.blocks import MISSING, Block, Chart, Column, Number, Section, Table, Text, count
from csiray.report.findings import Findings, percent
from csiray.report.pairing import Side, advantage, difference_columns
from csiray.report.palette import SPARE
from csiray.report.sections.answer import answer, constant_alarm
from csiray.report.sections.provenance import public_config, source

Runs = dict[str, Findings]


def compare(runs: Runs) -> list[Section]:
    return [
        Section("The answer", list(_overview(runs))),
        Section("Scores", [*_charts(runs), _by_method(runs), *_differences(runs)]),
        Section("What differs", [_settings(runs)]),
        *(Section(f"Run {name}", list(answer(findings))) for name, findings in runs.items()),
    ]


def _overview(runs: Runs) -> Iterator[Block]:
    for name, findings in runs.items():
        if alarm := constant_alarm(findings):
            yield Text(f"In {name}: {alarm}", "alarm")
    each = list(runs.values())
    if len({findings.dataset.key for findings in each}) == 1:
        name, best = min(runs.items(), key=lambda run: run[1].validation_error(run[1].chosen))
        yield Text(
            f"These runs share their dataset. The lowest validation error is that of {best.chosen} in {name}, whose "
            f"test {best.metric_title} is {best.score(best.chosen)}, averaged over station counts.",
            "lead",
        )
    else:
        yield Text("These runs do not share one dataset, so a better score need not mean a better model.", "caution")
    if simulated := [name for name, findings in runs.items() if findings.simulated]:
        yield Text(f"The data is simulated in {', '.join(simulated)}.", "caution")
    columns = [
        Column("Run", list(runs)),
        Column("Data", list(map(source, each))),
        Column("Protocol", [run.config["protocol"] for run in each]),
        Column("Chosen", [str(run.chosen) for run in each]),
        Column("Labels", [percent(run.ratios[-1]) for run in each]),
        Column("Stations", [count(run.most_stations) for run in each]),
        Column("Metric", [run.metric_title for run in each]),
        Column("One", [run.score(run.chosen, 1) for run in each], "Test score by stations"),
        Column("All", [run.score(run.chosen, run.most_stations) for run in each], "Test score by stations"),
        Column("Mean", [run.score(run.chosen) for run in each], "Test score by stations"),
    ]
    yield Table("runs", "Each run's chosen model", "\N{PLUS-MINUS SIGN} is the deviation over seeds.", columns)


def _charts(runs: Runs) -> Iterator[Chart]:
    for metric in dict.fromkeys(findings.metric for findings in runs.values()):
        same = {name: findings for name, findings in runs.items() if findings.metric == metric}
        figure, [[axes]] = drawing.panels(1, 1, max(3.4, 0.5 + 0.24 * len(same)))
        handles, values = {}, []
        # Colours stay with the methods, so runs differ in marker and dashes.
        for (name, run), spare, dashes in zip(same.items(), cycle(SPARE), cycle(("-", "--", ":", "-."))):
            scores = [run.score(run.chosen, stations) for stations in run.counts]
            look = run.looks[run.chosen.method]._replace(marker=spare.marker)
            handles[name] = drawing.score_line(axes, run.counts, scores, look, band=True, linestyle=dashes)
            values += [score.value for score in scores]
        axes.set(xlabel="Stations available", ylabel=f"Test {run.metric_title}")
        drawing.whole_ticks(axes)
        drawing.value_axis(axes, values, percent=run.classifies)
        labels = [f"{drawing.short(name)}: {drawing.short(run.chosen.method)}" for name, run in same.items()]
        figure.legend(handles.values(), labels, loc="outside right upper", handlelength=3)
        title = f"Test {run.metric_title} of each run's chosen model"
        yield Chart(f"runs-{metric}", title, "A band is one standard deviation over seeds.", figure)


def _by_method(runs: Runs) -> Table:
    methods = list(dict.fromkeys(method for findings in runs.values() for method in findings.leaders))
    columns = [Column("Method", methods)]
    for name, run in runs.items():
        scores = (run.score(run.leaders[method]) if method in run.leaders else Number(math.nan) for method in methods)
        columns.append(run.ranking(name, scores, f"Test {run.metric_title}"))
    caption = "Averaged over station counts, at each run's largest label ratio and each method's best grid point on "
    caption += "validation data. The best of a run is bold."
    return Table("methods", "Every method in every run", caption, columns)


def _differences(runs: Runs) -> Iterator[Table]:
    waiting = {name: Side(findings, findings.chosen) for name, findings in runs.items()}
    while waiting:
        first = next(iter(waiting))
        base = waiting.pop(first)
        found = {name: difference for name, side in waiting.items() if (difference := advantage(side, base))}
        waiting = {name: side for name, side in waiting.items() if name not in found}
        if found:
            columns = [Column("Run", list(found)), *difference_columns(list(found.values()), base.findings.spec)]
            caption = (
                f"How much better each chosen model's test {base.findings.metric_title} is, averaged over station "
                "counts. Only runs with the same dataset are paired, on the seeds that both have."
            )
            yield Table(f"against-{list(runs).index(first)}", f"Paired differences from {first}", caption, columns)


def _settings(runs: Runs) -> Block:
    configs = {name: flatten(public_config(findings)) for name, findings in runs.items()}
    for config in configs.values():
        config["methods"] = config["methods"] and [
            {key: value for key, value in entry.items() if value}
            if any(map(entry.get, ("params", "space", "grid")))
            else entry["name"]
            for entry in config["methods"]
        ]
    keys = dict.fromkeys(key for config in configs.values() for key in config)
    shown = {key: [_setting(config.get(key)) for config in configs.values()] for key in keys}
    differing = {key: values for key, values in shown.items() if len(set(values)) > 1}
    if not differing:
        return Text("The configs are the same.")
    columns = map(Column, runs, zip(*differing.values(), strict=True))
    return Table("settings", "Settings that differ", "", [Column("Setting", list(differing)), *columns])


def _setting(value: object) -> str:
    return MISSING if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
