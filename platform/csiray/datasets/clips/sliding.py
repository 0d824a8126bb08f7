"""The clips of a long recording: their classes by majority, and their splits in time."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from csiray.config.data import Protocol
from csiray.datasets.clips.reading import CaptureFiles
from csiray.datasets.clips.samples import Clip
from csiray.datasets.labels import Labels
from csiray.datasets.splits import Stretch
from csiray.features.clips import majority_classes


def labelled_clips(recording: int, files: CaptureFiles, labels: Labels) -> list[Clip]:
    """The clips in which one class holds the majority."""
    places = files.places()
    rows = labels.at(files.times_ns(np.arange(files.frames()) + 0.5))
    classes = np.where(rows >= 0, labels.numbers(labels.names)[rows], -1)
    winners = majority_classes(classes, places, files.clip)
    return [
        Clip(recording, int(place), labels.names[winner], int(time_ns))
        for place, winner, time_ns in zip(places, winners, files.middles_ns(places), strict=True)
        if winner >= 0
    ]


def split_in_time(
    clips: list[Clip], files: CaptureFiles, stretches: Sequence[Stretch], protocol: Protocol
) -> list[Clip]:
    """Each clip goes with the stretch that holds its middle. `strict` drops those that reach into another."""
    merged = [next(alike) for _, alike in groupby(stretches, lambda stretch: stretch.splits)]
    cuts_ns = [stretch.start_ns for stretch in merged[1:]]
    places = np.array([clip.place for clip in clips])
    instants_ns = (
        files.times_ns(places),
        files.middles_ns(places),
        files.times_ns(places + files.clip.length) - 1,
    )
    firsts, middles, lasts = np.searchsorted(cuts_ns, instants_ns, side="right")
    return [
        clip._replace(splits=merged[middle].splits)
        for clip, first, middle, last in zip(clips, firsts, middles, lasts, strict=True)
        if first == last or protocol == "paper"
    ]
