"""Amplitude and availability over time. Captures are read in ranges, so any size fits in memory."""

import io
import os
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from csiray import storage
from csiray.captures.frames import read_frames
from csiray.captures.index import CaptureIndex, index_capture
from csiray.captures.layout import Layout, choose_layout
from csiray.captures.records import groups, mac_number
from csiray.errors import InputError

_MOST_COLUMNS, _FRAMES_PER_COLUMN, _FRAMES_PER_READ = 600, 2, 20_000
_MOST_CAPTURES, _MOST_HEATMAPS, _MOST_RATES = 24, 4, 8
# A station with less than this share of the busiest one's frames gets no heatmap.
_HEATMAP_SHARE = 0.05
_PANEL_INCHES = 1.7
_SILENT_COLOUR = "0.88"


@dataclass
class Binned:
    """`counts` is (stations, columns) and `amplitude` (stations, columns, antennas x subcarriers)."""

    stations: list[str]
    layout: Layout
    edges_s: np.ndarray
    counts: np.ndarray
    amplitude: np.ndarray


def bin_frames(index: CaptureIndex) -> Binned:
    """The busiest stations' frame counts and mean power-normalised amplitudes, NaN where they are silent."""
    clock = index.clocks[0]
    links = {station: link for station, link in index.links.items() if clock in link.span_ns}
    stations = sorted(links, key=lambda station: -links[station].frames)[:_MOST_RATES]
    layout = choose_layout(links.values())
    start = min(link.span_ns[clock][0] for link in links.values())
    length = max(link.span_ns[clock][1] for link in links.values()) + 1 - start
    columns = min(max(links[stations[0]].frames // _FRAMES_PER_COLUMN, 1), _MOST_COLUMNS, length)
    edges = np.array([start + length * column // columns for column in range(columns + 1)])

    counts = np.zeros((len(stations), columns))
    sums = np.zeros((len(stations), columns, len(layout.antennas) * len(layout.subcarriers)))
    row_of = {mac_number(station): row for row, station in enumerate(stations)}
    step = max(columns * _FRAMES_PER_READ // index.records, 1)
    for first, stop in pairwise([*edges[:-1:step], edges[-1]]):
        frames = read_frames(index, layout, clock=clock, start_ns=first, stop_ns=stop, transmitters=stations)
        amplitude = np.abs(frames.csi).reshape(len(frames), sums.shape[2])
        amplitude /= np.sqrt(np.mean(np.square(amplitude, dtype=np.float64), axis=1, keepdims=True))
        for sender, own in groups(frames.transmitter):
            column = np.searchsorted(edges, frames.time_ns[own], side="right") - 1
            filled, starts, sizes = np.unique(column, return_index=True, return_counts=True)
            counts[row_of[sender], filled] += sizes
            sums[row_of[sender], filled] += np.add.reduceat(amplitude[own], starts)
    means = sums / np.where(counts, counts, np.nan)[..., None]
    return Binned(stations, layout, (edges - start) / 1e9, counts, means)


def _heatmap_rows(binned: Binned) -> list[int]:
    totals = binned.counts.sum(axis=1)
    return np.flatnonzero((totals > 0) & (totals >= _HEATMAP_SHARE * totals.max())).tolist()[:_MOST_HEATMAPS]


def _draw_capture(figure: SubFigure, binned: Binned, clocks: tuple[str, ...]) -> None:
    heatmaps = len(_heatmap_rows(binned))
    panels = list(figure.subplots(max(heatmaps + bool(clocks), 1), sharex=True, squeeze=False)[:, 0])
    panels[-1].set_xlabel(f"seconds on the {clocks[0]} clock" if clocks else "frame")
    _draw_amplitudes(figure, panels[:heatmaps], binned)
    if clocks:
        _draw_rates(panels[-1], binned)


def _draw_amplitudes(figure: SubFigure, heatmaps: list[Axes], binned: Binned) -> None:
    rows, layout = _heatmap_rows(binned), binned.layout
    width = len(layout.subcarriers)
    for axes, row in zip(heatmaps, rows, strict=True):
        image = axes.imshow(
            binned.amplitude[row].T,
            aspect="auto",
            origin="lower",
            interpolation="nearest",
            extent=(0, binned.edges_s[-1], -0.5, binned.amplitude.shape[2] - 0.5),
            cmap=colormaps["viridis"].with_extremes(bad=_SILENT_COLOUR),
            vmin=0,
            vmax=np.nanpercentile(binned.amplitude[rows], 99.5),
        )
        axes.set_title(binned.stations[row], loc="left", fontsize="small")
        if len(layout.antennas) == 1:
            ticks = np.linspace(0, width - 1, 4).round().astype(int)
            axes.set_yticks(ticks, [str(layout.subcarriers[tick]) for tick in ticks])
            axes.set_ylabel("subcarrier")
        else:
            ticks = (np.arange(len(layout.antennas)) + 0.5) * width
            axes.set_yticks(ticks, [f"{rx}, {tx}" for rx, tx in layout.antennas], fontsize="small")
            axes.set_ylabel("rx, tx")
    if rows:
        figure.colorbar(image, ax=heatmaps, label="relative amplitude", pad=0.01, aspect=12 * len(rows))


def _draw_rates(rates: Axes, binned: Binned) -> None:
    # Wider steps than the heatmap's, or the rate would show little but the rounding of frames into columns.
    firsts = np.arange(0, binned.counts.shape[1], max(binned.counts.shape[1] // 60, 1))
    edges_s = np.append(binned.edges_s[firsts], binned.edges_s[-1])
    for station, counts in zip(binned.stations, np.add.reduceat(binned.counts, firsts, axis=1), strict=True):
        rates.stairs(counts / np.diff(edges_s), edges_s, baseline=None, label=station)
    rates.set(ylabel="frames per second", ylim=(0, 1.4 * rates.get_ylim()[1]))
    if len(binned.stations) > 1:
        rates.legend(loc="upper right", ncols=4, fontsize="x-small", frameon=False)


def draw(indexes: list[CaptureIndex], out: storage.PathLike) -> None:
    if not 0 < len(indexes) <= _MOST_CAPTURES:
        raise InputError(f"{out}: one picture holds 1 to {_MOST_CAPTURES} captures, not {len(indexes)}.")
    figure = Figure(layout="constrained")
    kind = os.path.splitext(str(out).partition("?")[0])[1][1:].lower() or "png"
    if kind not in figure.canvas.get_supported_filetypes():
        raise InputError(f"{out}: .{kind} is no picture format. Use .png, .svg or .pdf.")

    # An array without times is drawn at one frame a second, which makes the axis count frames.
    timed = [
        index_capture(index.path, replace(index.options, rate_hz=1)) if index.records and not index.clocks else index
        for index in indexes
    ]
    binned = [bin_frames(index) if index.records and index.clocks else None for index in timed]
    heights = [len(_heatmap_rows(each)) + 1.3 if each else 0.4 for each in binned]
    figure.set_size_inches(11, _PANEL_INCHES * sum(heights))
    parts = figure.subfigures(len(indexes), height_ratios=heights, squeeze=False)[:, 0]
    for part, index, each in zip(parts, indexes, binned, strict=True):
        part.suptitle(index.path[-100:] + ("" if each else ": no frames"), fontsize="medium", parse_math=False)
        if each:
            _draw_capture(part, each, index.clocks)
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=110)
    try:
        storage.write_bytes(out, picture.getvalue())
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error}). Choose another place.") from error
