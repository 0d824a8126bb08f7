"""Whether the chosen model's lead over each other is more than chance."""

from collections.abc import Iterator

from matplotlib.ticker import PercentFormatter

from csiray.evaluation.statistics import Difference
from csiray.report import drawing
from csiray.report.blocks import Block, Chart, Column, Table, Text
from csiray.report.findings import Entrant, Findings, percent
from csiray.report.pairing import Side, advantage, difference_columns
from csiray.report.palette import INK

Differences = dict[tuple[float, Entrant], Difference]


def differences(findings: Findings) -> Iterator[Block]:
    found: Differences = {}
    others = findings.ranked[1:]
    for ratio in reversed(findings.ratios):
        chosen = Side(findings, findings.chosen, ratio)
        for entrant in others:
            if difference := advantage(chosen, Side(findings, entrant, ratio)):
                found[ratio, entrant] = difference
    if not found:
        return
    yield Text(
        f"The advantage is how much better {findings.chosen} scores on test data, averaged over station counts. "
        "Both models are scored on the same samples. Neighbouring samples are alike, so the interval resamples whole "
        "recordings or stretches of time, and adds the variance between seeds. It is not corrected for the number of "
        "comparisons."
    )
    best_paired: dict[str, Entrant] = {}
    for _, entrant in found:
        if entrant.method != findings.chosen.method:
            best_paired.setdefault(entrant.method, entrant)
    if best_paired:
        yield _chart(findings, found, list(best_paired.values()))
    columns = [findings.names((entrant for _, entrant in found), "Against")]
    if len(findings.ratios) > 1:
        columns.insert(0, Column("Labels", [percent(ratio) for ratio, _ in found]))
    caption = "The chosen model is better, or worse, where the interval leaves out zero."
    if len(found) < len(others) * len(findings.ratios):
        caption += " Variants that were scored on other samples cannot be paired, and are left out."
    columns += difference_columns(list(found.values()), findings.spec)
    yield Table("differences", f"Paired differences in test {findings.metric_title}", caption, columns)


def _chart(findings: Findings, found: Differences, entrants: list[Entrant]) -> Chart:
    ratios = findings.ratios
    width_in = min(5 + 2 * len(ratios), drawing.WIDTH_IN)
    figure, [row] = drawing.panels(1, len(ratios), 1.1 + 0.24 * len(entrants), width_in, sharex=True, sharey=True)
    for axes, ratio in zip(row, ratios, strict=True):
        axes.axvline(0, color=INK, linewidth=0.8)
        for place, entrant in enumerate(entrants):
            difference, colour = found[ratio, entrant], findings.looks[entrant.method].colour
            axes.plot([difference.low, difference.high], [place, place], color=colour, linewidth=1.8)
            axes.plot(difference.mean, place, "o", color=colour, markersize=6)
        axes.set_title(f"{percent(ratio)} of the labels" * (len(ratios) > 1))
        axes.locator_params("x", nbins=max(12 // len(ratios), 3) if len(ratios) > 1 else 8)
        axes.grid(axis="x")
        if findings.classifies:
            axes.xaxis.set_major_formatter(PercentFormatter(1))
    row[0].set_yticks(range(len(entrants)), [drawing.short(entrant.method) for entrant in entrants])
    row[0].set_ylim(len(entrants) - 0.4, -0.6)
    row[len(row) // 2].set_xlabel(f"Advantage of {drawing.short(findings.chosen.method)} in {findings.metric_title}")
    caption = "Means with 95% intervals. Right of zero, the chosen model is the better one."
    return Chart("differences", "The chosen model against each other method", caption, figure)
