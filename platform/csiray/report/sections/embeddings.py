"""Principal components of a model's inputs and embeddings, as stations go missing."""

from collections.abc import Iterator

import numpy as np
import torch
from matplotlib import colormaps
from matplotlib.colors import BoundaryNorm, ListedColormap, Normalize
from scipy import linalg

from csiray.datasets.specs import TargetSpec
from csiray.datasets.store import Samples
from csiray.evaluation.subsets import example_subsets
from csiray.features.windows import NS_PER_S
from csiray.models.extractor import Concatenation, hide
from csiray.models.sensors import Inpainting, Sensor
from csiray.report import drawing
from csiray.report.blocks import Block, Chart, counted
from csiray.report.findings import Entrant, Findings

_MOST_SAMPLES, _FEWEST_SAMPLES = 600, 3
_MOST_CLASSES = 20


def embeddings(findings: Findings) -> Iterator[Block]:
    if findings.dataset.inputs.clip:
        return
    # The question is what pre-training does, so a pre-trained model goes first.
    for entrant in sorted(findings.leaders.values(), key=lambda entrant: not findings.best_cell(entrant).encoder):
        model = findings.model(entrant)
        if isinstance(model, Sensor) and not isinstance(model.extractor, Concatenation | Inpainting):
            yield from _chart(findings, entrant, model)
            return


def project(training: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, float]:
    """`test` on the first two principal components of `training`, and their share of its variance."""
    center = training.mean(axis=0, dtype=np.float64)
    centered = training - center
    # There can be thousands of features but only a few hundred samples, so decompose the samples' Gram matrix.
    gram = centered @ centered.T
    variances, mixes = linalg.eigh(gram, subset_by_index=(len(gram) - 2, len(gram) - 1))
    components = centered.T @ mixes[:, ::-1]
    tiny = np.finfo(float).tiny
    components /= np.maximum(np.linalg.norm(components, axis=0), tiny)
    return (test - center) @ components, float(variances.sum() / max(gram.trace(), tiny))


def _heard(samples: Samples, subset: np.ndarray) -> Samples:
    rows = np.flatnonzero(samples.present[:, subset].all(axis=1))
    return samples.take(np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_SAMPLES]))


@torch.inference_mode()
def _views(model: Sensor, samples: Samples, subset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scaled, present = model.scaler(torch.from_numpy(samples.features)), torch.from_numpy(samples.present & subset)
    return hide(scaled, present).flatten(1).numpy(), model.extractor(scaled, present).flatten(1).float().numpy()


def _shade(target: TargetSpec, samples: Samples, start_ns: int) -> np.ndarray:
    if target.kind == "pictures":
        return (samples.time_ns - start_ns) / NS_PER_S
    return samples.target if target.kind == "classes" else samples.target[:, 0]


def _chart(findings: Findings, entrant: Entrant, model: Sensor) -> Iterator[Chart]:
    cell = findings.best_cell(entrant)
    dataset = findings.run.dataset(cell)
    target = dataset.manifest.target
    splits = [dataset.load(split, cell.fold, whole=False) for split in ("train", "test")]
    subsets = example_subsets(len(dataset.manifest.inputs.stations))
    cases = [(subset, _heard(splits[0], subset), _heard(splits[1], subset)) for subset in subsets]
    cases = [case for case in cases if min(map(len, case[1:])) >= _FEWEST_SAMPLES]
    if not cases:
        return
    start_ns, classes = splits[1].time_ns.min(), len(target.names) * (target.kind == "classes")
    shades = _shade(target, splits[1], start_ns)
    colours, scale = colormaps["viridis"], Normalize(shades.min(), shades.max())
    if named := 0 < classes <= _MOST_CLASSES:
        colours = colormaps["tab10" if classes <= 10 else "tab20"]
        colours, scale = ListedColormap(colours(range(classes))), BoundaryNorm(np.arange(classes + 1) - 0.5, classes)

    figure, grid = drawing.panels(2, len(cases), 4.8, 1.2 + 2.6 * len(cases))
    for column, (subset, training, test) in zip(grid.T, cases, strict=True):
        views = zip(_views(model, training, subset), _views(model, test, subset), strict=True)
        for axes, name, view in zip(column, ("Input", "Embedding"), views, strict=True):
            points, share = project(*view)
            area, shade = drawing.dot_area(len(test)), _shade(target, test, start_ns)
            dots = axes.scatter(*points.T, area, shade, cmap=colours, norm=scale, linewidths=0, rasterized=True)
            axes.set(title=f"{name}, {counted(subset.sum(), 'station')} ({share:.0%})", xticks=[], yticks=[])
    bar = figure.colorbar(dots, ax=grid, aspect=35)
    if named:
        bar.set_ticks(range(classes), labels=list(map(drawing.short, target.names)))
    else:
        bar.set_label("Time (s)" if target.size else "Class" if classes else drawing.short(target.names[0]))
    caption = (
        "Test windows on the first two principal components, given the first stations in the dataset's order. Each "
        "panel's components are fitted on training windows; their share of that variance is in brackets."
    )
    yield Chart("embeddings", f"Inputs and embeddings of {entrant}", caption, figure)
