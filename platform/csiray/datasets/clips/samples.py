"""What all sources of clips share: the list of clips, tasks of a fair size, and the shard."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from csiray.config.clips import ClipConfig
from csiray.datasets.specs import InputSpec
from csiray.datasets.splits import Splits
from csiray.datasets.store import Kind, sample_table
from csiray.features.clips import is_long_enough, make_clip

Trial = dict[int, np.ndarray]
"""One clip's frames (time, antennas, subcarriers) by station position, for the stations present."""
Read = Callable[[Sequence[int]], Iterable[Trial]]
"""A picklable function that gives the trials at some ascending places of one recording."""


class Clip(NamedTuple):
    """A clip that is yet to be computed."""

    recording: int
    place: int
    """Where its recording's `Read` finds it."""
    label: str
    time_ns: int = 0
    """Of its middle, where frames have times."""
    splits: Splits | None = None
    """Set only where a split in time decides."""


@dataclass(frozen=True)
class Survey:
    """The clips that some recordings hold."""

    inputs: InputSpec
    clips: list[Clip]
    reads: dict[int, Read]
    costs: dict[int, int]
    """Bytes read for each clip of a recording."""
    notes: list[str]
    slides: bool = False


@dataclass(frozen=True)
class ClipShard:
    config: ClipConfig
    shape: tuple[int, ...]
    """(stations, channels, time, subcarriers)."""
    reads: dict[int, Read]
    clips: list[Clip]
    classes: np.ndarray

    def __call__(self) -> dict[Kind, pa.Table]:
        trials = (
            trial
            for recording, read in self.reads.items()
            for trial in read([clip.place for clip in self.clips if clip.recording == recording])
        )
        features, present = stack_clips(trials, len(self.clips), self.shape, self.config)
        table = sample_table(
            features,
            present,
            recording=np.array([clip.recording for clip in self.clips]),
            time_ns=np.array([clip.time_ns for clip in self.clips]),
            splits=[clip.splits or () for clip in self.clips],
            target=self.classes,
        )
        heard = present.any(axis=1)
        return {"labeled": table if heard.all() else table.filter(heard)}


def stack_clips(
    trials: Iterable[Trial], count: int, shape: tuple[int, ...], config: ClipConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Features (count, *shape) and present (count, stations), for training and prediction alike."""
    features, present = np.zeros((count, *shape), np.float32), np.zeros((count, shape[0]), bool)
    for row, trial in enumerate(trials):
        for station, frames in trial.items():
            features[row, station], present[row, station] = make_clip(frames, config), True
    return features, present


def length_notes(lengths: Sequence[tuple[str, int]], config: ClipConfig) -> list[str]:
    """What happens to trials, from the name and the number of frames of each."""
    fates = Counter("cut" if frames > config.length else "padded" for _, frames in lengths if frames != config.length)
    short = [name for name, frames in lengths if not is_long_enough(frames, config)]
    counts = [frames for _, frames in lengths]
    if not fates:
        return []
    notes = [
        f"Trials have {min(counts)} to {max(counts)} frames; to make {config.length}, {fates['cut']} are cut "
        f"and {fates['padded'] - len(short)} hold their last frame"
    ]
    if short:
        notes.append(f"{len(short)} are left out, with under {config.min_share:.0%} of that: {', '.join(short[:3])}")
    return notes
