"""Finding the clips in captures: one in each trial, or many in a long recording with classes over time."""

from functools import partial

import numpy as np

from csiray.captures import index_capture
from csiray.config.clips import ClipConfig
from csiray.config.data import DataConfig, Protocol, SplitConfig
from csiray.datasets.clips.loader import label_of
from csiray.datasets.clips.reading import CaptureFiles, station_extents
from csiray.datasets.clips.samples import Clip, Survey, length_notes
from csiray.datasets.clips.sliding import labelled_clips, split_in_time
from csiray.datasets.labels import read_labels
from csiray.datasets.overlap import capture_notes, labeled_span, overlap_notes
from csiray.datasets.recordings import Recording
from csiray.datasets.sources import Radio, Source, find_radio, find_sources, reader_options, reader_settings
from csiray.datasets.specs import InputSpec
from csiray.datasets.splits import split_stretches
from csiray.datasets.tasks import FILE_BYTES, Run, file_costs, run_batched
from csiray.errors import InputError
from csiray.features.clips import clip_shape, stride_of
from csiray.features.windows import NS_PER_S


def survey_captures(
    data: DataConfig, protocol: Protocol, split: SplitConfig, recordings: list[Recording], run: Run
) -> Survey:
    radio, found = _find_sources(data, recordings, run)
    config = _frozen_config(data, found)
    files = {at: CaptureFiles(radio.layout, sources, config) for at, sources in enumerate(found) if sources}
    if data.labels:
        clips, notes = _long_recordings(data, protocol, split, radio, recordings, files, run)
    else:
        clips = [
            Clip(at, int(place), label_of(recordings[at]), int(own.middles_ns(own.places())[0]))
            for at, own in files.items()
            for place in own.places()
        ]
        notes = length_notes([(recordings[at].name, own.frames()) for at, own in files.items()], config)
    silent = [recording.name for at, recording in enumerate(recordings) if at not in files]
    names = tuple(station.name for station in radio.stations)
    shape = clip_shape(len(radio.layout.antennas), len(radio.layout.subcarriers), config)
    return Survey(
        inputs=InputSpec(stations=names, shape=shape, radio=radio, clip=config),
        clips=clips,
        reads=dict(files),
        costs={at: own.clip_bytes() + FILE_BYTES * (data.labels is None) for at, own in files.items()},
        notes=[f"{name}: no station has a frame in it, so it is left out" for name in silent]
        + capture_notes(radio, [source.index for own in files.values() for source in own.sources])
        + notes,
        slides=data.labels is not None,
    )


def _find_sources(data: DataConfig, recordings: list[Recording], run: Run) -> tuple[Radio, list[list[Source]]]:
    assert data.clip is not None
    paths = [capture.path for recording in recordings for capture in recording.captures]
    costs, options = file_costs(str(data.root)), reader_options(reader_settings(data))
    tasks = [partial(index_capture, path, options) for path in paths]
    indexes = dict(zip(paths, run_batched(run, tasks, [costs[path] for path in paths]), strict=True))
    radio = find_radio(data, recordings, indexes)
    if data.clip.antennas not in (None, len(radio.layout.antennas)):
        raise InputError(
            f"data.clip.antennas is {data.clip.antennas}, and captures have {len(radio.layout.antennas)}. "
            "Remove it: it is for arrays without times."
        )
    # Frames that are taken as they come need no common clock.
    chosen = data.clock is not None or not (data.labels or data.clip.rate_hz)
    return radio, [find_sources(radio, each.captures, indexes, clock_chosen=chosen) for each in recordings]


def _frozen_config(data: DataConfig, found: list[list[Source]]) -> ClipConfig:
    """The settings with their defaults filled in, so that prediction cuts the same clips."""
    assert data.clip is not None
    if data.labels is None:
        return data.clip.model_copy(update={"stride": None})
    extents = [extent for sources in found for extent in station_extents(sources)]
    rates_hz = [(frames - 1) * NS_PER_S / duration_ns for frames, duration_ns in extents if duration_ns]
    if not rates_hz:
        raise InputError(f"{data.root}: all frames have the same time. Check data.clock and data.array.")
    rate_hz = data.clip.rate_hz or float(f"{np.median(rates_hz):.2g}")
    return data.clip.model_copy(update={"rate_hz": rate_hz, "stride": stride_of(data.clip)})


def _long_recordings(
    data: DataConfig,
    protocol: Protocol,
    split: SplitConfig,
    radio: Radio,
    recordings: list[Recording],
    files: dict[int, CaptureFiles],
    run: Run,
) -> tuple[list[Clip], list[str]]:
    assert data.labels is not None
    tasks = [partial(read_labels, str(recordings[at].labels_path), data.labels) for at in files]
    labels = run_batched(run, tasks, [FILE_BYTES] * len(tasks))
    clips: list[Clip] = []
    labelled = 0
    for (at, own), own_labels in zip(files.items(), labels, strict=True):
        if own_labels.kind != "classes":
            raise InputError(f"{recordings[at].labels_path}: clips need classes. Set data.labels.classes.")
        span_ns = labeled_span(recordings[at], own.sources, own_labels, data.window)
        found = labelled_clips(at, own, own_labels)
        labelled += len(found)
        if split.by == "time":
            [stretches] = split_stretches(split, [recordings[at]], [span_ns])
            found = split_in_time(found, own, stretches, protocol)
        clips += found
    config = own.clip
    mixed = sum(len(own.places()) for own in files.values()) - labelled
    return clips, [
        *overlap_notes(radio, [recordings[at] for at in files], [own.sources for own in files.values()], labels),
        f"Clips are {config.length} frames at {config.rate_hz:g} Hz, one every {config.stride}; "
        f"left out are {mixed} where no class holds over {config.majority:.0%}, "
        f"and {labelled - len(clips)} that reach from one split into another",
    ]
