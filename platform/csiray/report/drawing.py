"""The look of every figure, and the marks that several of them use."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter, StrMethodFormatter

from csiray.report.blocks import Number
from csiray.report.findings import Entrant, Findings
from csiray.report.palette import FAINT, INK, Look

WIDTH_IN = 9.0
SLANTED = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
_FOOTER_IN = 0.16
_LONGEST_LABEL = 32
_MOST_BANDS = 5
_MOST_ANNOTATED = 16
_LOG_SPAN = 12
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#9aa1ac",
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    # A fixed height spares matplotlib from measuring every tick label at each draw.
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8eaee",
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "figure.labelsize": 9,
    "lines.markersize": 4.5,
    "savefig.dpi": 200,
    "svg.fonttype": "none",
    "svg.hashsalt": "csiray",
    "pdf.fonttype": 42,
}


@contextmanager
def house_style() -> Iterator[None]:
    """Figures are made and rendered in here, whatever the user's own matplotlib settings are."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # The browser draws such a name with a font of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def panels(rows: int, columns: int, height_in: float, width_in: float = WIDTH_IN, **shared: Any) -> tuple[Figure, Any]:
    """A figure and its (rows, columns) array of axes."""
    figure = Figure(figsize=(width_in, height_in), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def settle(figure: Figure, footer: str) -> None:
    """Lay the figure out once, for all the formats that it is saved in."""
    margin = _FOOTER_IN / figure.get_figheight() if footer else 0
    ConstrainedLayoutEngine(wspace=0.05, hspace=0.05, rect=(0, margin, 1, 1 - margin)).execute(figure)
    figure.set_layout_engine(None)
    figure.text(0.995, 0.005, footer, ha="right", va="bottom", color=FAINT, size=7.5)


def svg_bytes(figure: Figure) -> bytes:
    return _NOT_XML.sub(b"", _render(figure, "svg", {"Date": None}))


def pdf_bytes(figure: Figure) -> bytes:
    return _render(figure, "pdf", {"CreationDate": None})


def _render(figure: Figure, kind: str, metadata: dict[str, None]) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, metadata=metadata)
    return buffer.getvalue()


def short(text: str) -> str:
    """A name that leaves room for the data. Tables have it whole."""
    line, half = " ".join(text.split()), _LONGEST_LABEL // 2
    return line if len(line) <= _LONGEST_LABEL else f"{line[: half - 1]}\N{HORIZONTAL ELLIPSIS}{line[-half:]}"


def dot_area(dots: int) -> float:
    """In square points: the more dots, the smaller."""
    return float(np.clip(3000 / dots, 7, 24))


def line_style(findings: Findings, entrant: Entrant) -> dict[str, Any]:
    chosen = entrant == findings.chosen
    return {
        "color": findings.looks[entrant.method].colour,
        "linewidth": 2.2 if chosen else 1.2,
        "linestyle": "--" if entrant.method == "constant" or entrant.variant == "before" else "-",
        "zorder": 3 if chosen else 2,
    }


def score_line(axes: Axes, x: Sequence[float], scores: Sequence[Number], look: Look, band: bool, **style: Any) -> Any:
    values, spreads = np.array([(score.value, score.spread) for score in scores]).T
    if band and np.isfinite(spreads).any():
        axes.fill_between(x, values - spreads, values + spreads, color=look.colour, alpha=0.15, linewidth=0)
    style["color"] = look.colour
    return axes.plot(x, values, marker=look.marker, markevery=1 + len(x) // 17, **style)[0]


def leader_line(axes: Axes, findings: Findings, entrant: Entrant, x: Sequence[float], scores: Sequence[Number]) -> Any:
    band = entrant == findings.chosen or len(findings.lines) <= _MOST_BANDS
    return score_line(axes, x, scores, findings.looks[entrant.method], band, **line_style(findings, entrant))


def legend(figure: Figure, handles: dict[str, Any]) -> None:
    figure.legend(handles.values(), list(map(short, handles)), loc="outside right upper")


def whole_ticks(axes: Axes, most: int = 10) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(most, steps=(1, 2, 4, 5, 10), integer=True, min_n_ticks=1))


def value_axis(axes: Axes, values: Sequence[float], *, percent: bool = False) -> None:
    """Logarithmic where a few large errors would otherwise flatten all the rest."""
    known = np.array(values)[np.isfinite(values)]
    axes.grid(axis="y")
    if percent:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif len(known) and 0 < _LOG_SPAN * known.min() < known.max():
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if known.max() < 1000 * known.min() else (1,)))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))


def heatmap(axes: Axes, values: np.ndarray, spec: str, colours: str, limits: tuple[float, float]) -> AxesImage:
    """Cells with their values written in, where there is room."""
    image = axes.imshow(values, colours, vmin=limits[0], vmax=limits[1], aspect="auto", interpolation="none")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    if max(values.shape) <= _MOST_ANNOTATED:
        dark = np.asarray(image.to_rgba(values))[..., :3].mean(axis=2) < 0.5
        for row, column in np.argwhere(np.isfinite(values)):
            text, colour = format(values[row, column], spec), "white" if dark[row, column] else INK
            axes.text(column, row, text, ha="center", va="center", size=7.5, color=colour, in_layout=False)
    return image
