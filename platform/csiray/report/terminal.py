"""The answer as plain text."""

from csiray.report.findings import OVERALL, Findings, percent
from csiray.report.sections.answer import constant_alarm
from csiray.runs.folder import Run

_MOST_COUNTS = 4


def summarize(run: Run) -> str:
    """The chosen method, each method's test scores by station count, and a warning if `constant` is as good."""
    findings = Findings(run)
    counts = findings.counts if len(findings.counts) <= _MOST_COUNTS else findings.key_counts
    counts = [*counts, OVERALL] if len(counts) > 1 else counts
    rows = [["  stations", *(str(count or "mean") for count in counts)]]
    for entrant in findings.lines.values():
        name = f"{'*' if entrant == findings.chosen else ' '} {entrant}"
        rows.append([name, *(str(findings.score(entrant, count)) for count in counts)])
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    data = "SIMULATED data" if findings.simulated else "recorded data"
    labels = f", {percent(findings.ratios[-1])} of the labels" * (findings.ratios != [1])
    lines = [
        f"Chosen on validation error: {findings.chosen}",
        f"Test {findings.metric_title} ({data}, {findings.config['protocol']} protocol{labels}):",
        *("  ".join([name.ljust(first), *map(str.rjust, scores, others)]) for name, *scores in rows),
    ]
    if alarm := constant_alarm(findings):
        lines.append(f"WARNING: {alarm}")
    return "\n".join(lines)
