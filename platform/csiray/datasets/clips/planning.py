"""Planning a dataset of clips: their classes, their splits, and the shards that compute them."""

from collections import Counter
from functools import partial
from math import prod

from csiray.config.clips import ClipConfig
from csiray.config.data import DataConfig, Protocol, SplitConfig
from csiray.datasets.clips.arrays import survey_arrays
from csiray.datasets.clips.captures import survey_captures
from csiray.datasets.clips.loaders import find_loader
from csiray.datasets.clips.samples import Clip, ClipShard, Read, Survey
from csiray.datasets.labels import class_numbers, distinct_classes
from csiray.datasets.labels.classes import class_key
from csiray.datasets.recordings import Recording
from csiray.datasets.specs import TargetSpec
from csiray.datasets.splits import resolve_split, split_by_field, split_shuffled
from csiray.datasets.store import Plan, Shard
from csiray.datasets.tasks import Run, batches
from csiray.errors import InputError
from csiray.features.clips import compression_steps, stride_of


def plan_clips(data: DataConfig, protocol: Protocol, recordings: list[Recording], run: Run) -> Plan:
    """Find the clips that the recordings hold, split them, and lay out the shards."""
    assert data.clip is not None
    loader = find_loader(data, recordings)
    if loader:
        recordings = [loader.describe(recording) for recording in recordings]
        if loader.overlap_unknown and protocol == "strict":
            raise InputError(
                f"{data.root}: these windows overlap and do not say which recording they are from, "
                "so any split shares frames. Set protocol to paper, or use the raw recordings."
            )
    trials = loader is not None or data.labels is None
    split = resolve_split(data.split, recordings, trials=trials)
    if split.by == "time" and trials:
        raise InputError("data.split: these clips have no common time axis. Split by a field, or by shuffle.")
    if loader:
        survey = survey_arrays(data, loader, recordings, run)
    else:
        survey = survey_captures(data, protocol, split, recordings, run)
    inputs, notes = survey.inputs, list(survey.notes)
    assert inputs.clip is not None
    clips = _without_ignored(survey.clips, data.clip)
    if survey.slides and split.by == "shuffle" and protocol == "strict":
        apart = _without_overlap(clips, inputs.clip, places_are_frames=loader is None)
        notes.append(f"To shuffle without sharing frames, {len(clips) - len(apart)} overlapping clips are left out")
        clips = apart
    classes = distinct_classes(clip.label for clip in clips)
    if len(classes) < 2:
        raise InputError(
            f"{data.root}: gives {len(clips)} clips of {len(classes)} classes, and two are needed. "
            f"Check data.captures, data.array.axes and data.clip.length. {'. '.join(notes)}."
        )
    clips = _with_splits(clips, split, recordings, classes)
    shape = (len(inputs.stations), *inputs.shape)
    shards: list[Shard] = [
        ClipShard(
            inputs.clip,
            shape,
            {clip.recording: survey.reads[clip.recording] for clip in batch},
            batch,
            class_numbers((clip.label for clip in batch), classes),
        )
        for batch in batches(clips, lambda clip: max(survey.costs[clip.recording], 4 * prod(shape)))
    ]
    return Plan(
        inputs=inputs,
        target=TargetSpec(kind="classes", names=classes),
        folds=split.folds or 1,
        recordings=[recording.name for recording in recordings],
        shards=shards,
        notes=notes + _class_notes(clips, classes, split),
        example=run([partial(_example, *_first_for_training(survey, clips), inputs.clip)])[0],
    )


def _without_ignored(clips: list[Clip], config: ClipConfig) -> list[Clip]:
    ignored = set(map(class_key, config.ignore))
    return [clip for clip in clips if class_key(clip.label) not in ignored]


def _without_overlap(clips: list[Clip], config: ClipConfig, *, places_are_frames: bool) -> list[Clip]:
    """Each clip that starts after the last one kept has ended. A loader's places count strides."""
    step = 1 if places_are_frames else stride_of(config)
    kept: list[Clip] = []
    for clip in clips:
        last = kept[-1] if kept and kept[-1].recording == clip.recording else None
        if last is None or (clip.place - last.place) * step >= config.length:
            kept.append(clip)
    return kept


def _with_splits(
    clips: list[Clip], split: SplitConfig, recordings: list[Recording], classes: tuple[str, ...]
) -> list[Clip]:
    if split.by == "time":
        return clips
    if split.by == "shuffle":
        splits = split_shuffled(split, class_numbers((clip.label for clip in clips), classes).tolist())
    else:
        used = sorted({clip.recording for clip in clips})
        by_recording = dict(zip(used, split_by_field(split, [recordings[at] for at in used]), strict=True))
        splits = [by_recording[clip.recording] for clip in clips]
    return [clip._replace(splits=own) for clip, own in zip(clips, splits, strict=True)]


def _class_notes(clips: list[Clip], classes: tuple[str, ...], split: SplitConfig) -> list[str]:
    counts = Counter(class_key(clip.label) for clip in clips)
    listed = ", ".join(f"{name} ({counts[class_key(name)]})" for name in classes)
    notes = [f"{len(clips)} clips, split by {split.by}: {listed}"]
    for fold in range(split.folds or 1):
        trained = {class_key(clip.label) for clip in clips if clip.splits and clip.splits[fold] == "train"}
        if unseen := [name for name in classes if class_key(name) not in trained]:
            notes.append(f"Fold {fold} has no training clip of: {', '.join(unseen)}")
    return notes


def _first_for_training(survey: Survey, clips: list[Clip]) -> tuple[Read, int]:
    clip = next((clip for clip in clips if clip.splits and clip.splits[0] == "train"), clips[0])
    return survey.reads[clip.recording], clip.place


def _example(read: Read, place: int, config: ClipConfig) -> dict[str, list[float]]:
    """The subcarrier that moves most, at each step of its compression."""
    [trial] = read([place])
    if not trial:
        return {}
    frames = trial[min(trial)]
    series = frames.reshape(len(frames), -1)
    steps = compression_steps(series[:, series.std(axis=0).argmax()], config)
    return {name: values.tolist() for name, values in steps.items()}
