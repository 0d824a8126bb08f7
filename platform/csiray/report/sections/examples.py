"""The best learnt model's test predictions beside the truth: numbers over time, or pictures."""

import io
from collections.abc import Iterator

import numpy as np
import pandas as pd
from PIL import Image

from csiray.features.windows import NS_PER_S
from csiray.report import drawing
from csiray.report.blocks import Block, Chart, counted
from csiray.report.findings import Entrant, Findings
from csiray.report.palette import INK

_MOST_TARGETS, _MOST_POINTS = 3, 1500
_GAP_STEPS = 5


def examples(findings: Findings) -> Iterator[Block]:
    if findings.classifies:
        return
    entrant = next((entrant for entrant in findings.ranked if entrant.method != "constant"), findings.chosen)
    table, target = findings.predictions(findings.best_cell(entrant)), findings.dataset_of(entrant).target
    if table.num_rows:
        yield (_pictures if target.size else _tracks)(findings, entrant, table.to_pandas())


def _which(findings: Findings) -> str:
    return "From the fit with the lowest validation error" + (
        ", given the first stations in the dataset's order." if len(findings.dataset.inputs.stations) > 1 else "."
    )


def _tracks(findings: Findings, entrant: Entrant, rows: pd.DataFrame) -> Chart:
    names, recording = findings.dataset_of(entrant).target.names[:_MOST_TARGETS], rows["recording"].mode()[0]
    rows = rows[rows["recording"] == recording]
    times = np.unique(rows["time_ns"])[:_MOST_POINTS]
    by_count = rows[rows["time_ns"] <= times[-1]].groupby("stations")
    size = (1 + 1.55 * len(names), min(5 + 2 * len(by_count), drawing.WIDTH_IN))
    figure, grid = drawing.panels(len(names), len(by_count), *size, sharex=True, sharey="row")
    colour, dot = findings.looks[entrant.method].colour, drawing.dot_area(len(times)) / 2
    for column, (stations, own) in zip(grid.T, by_count, strict=True):
        seconds = (own["time_ns"].to_numpy() - times[0]) / NS_PER_S
        truth, predicted = np.stack(own["target"]), np.stack(own["prediction"])
        error = findings.number(float(np.sqrt(np.mean((truth - predicted) ** 2))))
        column[0].set_title(f"{counted(stations, 'station')}: RMSE {error}")
        column[-1].set_xlabel("Time (s)")
        for target, axes in enumerate(column):
            axes.plot(*_broken(seconds, truth[:, target]), color=INK, linewidth=1)
            axes.scatter(seconds, predicted[:, target], dot, colour, alpha=0.8, linewidths=0, rasterized=True)
            axes.locator_params(nbins=4)
    for axes, name in zip(grid[:, 0], names, strict=True):
        axes.set_ylabel(drawing.short(name))
    recordings = findings.dataset_of(entrant).recordings
    where = f" of recording {recordings[recording]}" if len(recordings) > 1 else ""
    caption = (
        f"The line is the truth and the dots are predictions, on test windows{where}. {_which(findings)} "
        "Each RMSE is that of the stretch shown, over all target columns."
    )
    return Chart("examples", f"Example predictions of {entrant}", caption, figure)


def _broken(seconds: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With NaN in each gap, so that no line is drawn across it."""
    steps = np.diff(seconds)
    gaps = np.flatnonzero(steps > _GAP_STEPS * np.median(steps)) + 1 if len(steps) else np.array([], int)
    return np.insert(seconds, gaps, np.nan), np.insert(values, gaps, np.nan)


def _pictures(findings: Findings, entrant: Entrant, rows: pd.DataFrame) -> Chart:
    moments, counts = rows.groupby(["recording", "time_ns"]), sorted(set(rows["stations"]))
    height, width, _ = findings.dataset_of(entrant).target.shape
    gap = max(height, width) // 32 + 1
    # One image, since an axes for each picture would take longer than the rest of the report.
    sheet = np.full((1 + len(counts), height + gap, len(moments), width + gap, 3), 255, np.uint8)
    for column, (_, moment) in enumerate(moments):
        pictures = {1 + counts.index(row.stations): row.prediction for row in moment.itertuples()}
        for line, png in ({0: moment["target"].iloc[0]} | pictures).items():
            sheet[line, :height, column, :width] = np.asarray(Image.open(io.BytesIO(png)))
    joined = sheet.reshape(sheet.shape[0] * sheet.shape[1], -1, 3)
    figure, [[axes]] = drawing.panels(1, 1, min(0.3 + 8 * joined.shape[0] / joined.shape[1], 7))
    axes.imshow(joined, interpolation="none")
    labels = ["truth", *(counted(stations, "station") for stations in counts)]
    axes.set_yticks(np.arange(len(labels)) * (height + gap) + (height - 1) / 2, labels)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    caption = f"Moments spread evenly over the test split. {_which(findings)} A picture is blank where one of those "
    caption += "stations was not heard."
    return Chart("examples", f"Example pictures of {entrant}", caption, figure)
