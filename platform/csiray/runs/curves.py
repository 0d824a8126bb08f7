"""Training curves for TensorBoard."""

import tempfile
from pathlib import Path

from tensorboardX import SummaryWriter

from csiray import storage
from csiray.runs.folder import Run


def write_curves(run: Run) -> None:
    """One event file, with a chart for each fit and each shared pre-training."""
    with tempfile.TemporaryDirectory() as folder:
        with SummaryWriter(folder) as writer:
            written = set()
            for cell in run.manifest.cells:
                name = f"{cell.method} {cell.variant}".strip() + f"/seed {cell.seed} fold {cell.fold}"
                for stage, work in ((f"labels {cell.label_ratio:g}", cell.folder), ("pretrain", cell.encoder)):
                    if work and work not in written:
                        written.add(work)
                        for epoch, entry in enumerate(run.record(work)["history"], 1):
                            for quantity, value in entry.items():
                                writer.add_scalar(f"{name} {stage} {quantity}", value, epoch)
        (events,) = Path(folder).iterdir()
        storage.write_bytes(run.path("tensorboard", "fits", "events.out.tfevents.csiray"), events.read_bytes())
