"""From `data` to the key and the plan of its dataset."""

import numpy as np

import csiray
from csiray import storage
from csiray.config.data import DataConfig, Protocol
from csiray.datasets.clips import plan_clips
from csiray.datasets.fingerprint import fingerprint, refuse_copies
from csiray.datasets.labels import read_labels
from csiray.datasets.labels.offset import suggest_offset
from csiray.datasets.recordings import Recording
from csiray.datasets.splits import SPLITS
from csiray.datasets.store import Dataset, Manifest, Plan
from csiray.datasets.tasks import Run
from csiray.datasets.window_plan import plan_windows
from csiray.plugins import source_digests


def dataset_key(data: DataConfig, protocol: Protocol, recordings: list[Recording]) -> str:
    """It changes with the settings and with any file that they name, but not when the folder moves."""
    settings = data.plain() | {"root": None}
    code = source_digests(data.format, data.clip and data.clip.loader)
    return storage.key_of(csiray.__version__, settings, protocol, fingerprint(data, recordings), *code)


def plan_dataset(data: DataConfig, protocol: Protocol, recordings: list[Recording], run: Run) -> Plan:
    if protocol == "strict":
        refuse_copies(data, recordings)
    return (plan_clips if data.clip else plan_windows)(data, protocol, recordings, run)


def describe_dataset(manifest: Manifest) -> list[str]:
    """The plan's notes, and the samples of each split by how many stations they have."""
    inputs = manifest.inputs
    folds = f", in the first of {manifest.folds} folds" if manifest.folds > 1 else ""
    lines = [*manifest.notes, f"{len(inputs.stations)} station(s) with inputs of shape {inputs.shape}{folds}:"]
    counted = [(split, manifest.counts("labeled", 0, split)) for split in SPLITS]
    for name, counts in [("unlabelled", manifest.counts("unlabeled", 0, "train")), *counted]:
        if counts:
            parts = ", ".join(f"{rows:,} with {stations}" for stations, rows in sorted(counts.items(), reverse=True))
            lines.append(f"  {name:<10} {counts.total():>9,}  ({parts})")
    return lines


def offset_hint(data: DataConfig, recordings: list[Recording], dataset: Dataset) -> list[str]:
    """A line if the labels of the longest training recording seem shifted against its CSI."""
    if data.clip or not data.labels or dataset.manifest.target.kind == "pictures":
        return []
    training = dataset.load("train", whole=False)
    numbers, counts = np.unique(training.recording, return_counts=True)
    training = training.take(training.recording == numbers[counts.argmax()])
    name = dataset.manifest.recordings[training.recording[0]]
    path = next(str(recording.labels_path) for recording in recordings if recording.name == name)
    features = training.features.reshape(len(training), -1)
    shift_s = suggest_offset(training.time_ns, features, read_labels(path, data.labels))
    if shift_s is None:
        return []
    offset_s = data.labels.offset_s + shift_s
    return [f"The labels in {path} seem shifted against the CSI. Try data.labels.offset_s={offset_s:.2f}"]
