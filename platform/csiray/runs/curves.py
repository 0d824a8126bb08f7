"""Training curves for TensorBoard."""

import tempfile
from pathlib import Path

from tensorboardX import SummaryWriter

from csiray import storage
from csiray.runs.folder import Run


def write_curves(run: Run) -> None:
    """One event file, with a chart for each fit and each shared pre-training."""
    charts: dict[str, str] = {}
    for cell in run.manifest.cells:
        name = f"{cell.method} {cell.variant}".strip() + f"/seed {cell.seed} fold {cell.fold}"
        charts.setdefault(cell.folder, f"{name} labels {cell.label_ratio:g}")
        if cell.encoder:
            charts.setdefault(cell.encoder, f"{name} pretrain")
    with tempfile.TemporaryDirectory() as folder:
        with SummaryWriter(folder) as writer:
            for chart, record in zip(charts.values(), storage.concurrently(run.record, list(charts)), strict=True):
                for epoch, entry in enumerate(record["history"], 1):
                    for quantity, value in entry.items():
                        writer.add_scalar(f"{chart} {quantity}", value, epoch)
        (events,) = Path(folder).iterdir()
        storage.write_bytes(run.path("tensorboard", "fits", "events.out.tfevents.csiray"), events.read_bytes())
