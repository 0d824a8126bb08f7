"""Which samples train, validate and test. Every function gives a sample's split in each fold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from csiray.config.data import SplitConfig
from csiray.datasets.recordings import Recording, natural_order
from csiray.errors import InputError, suggest

SPLITS = ("train", "validation", "test")
Splits = tuple[str, ...]
"""One of `SPLITS` for each fold."""

_PAPER_SHUFFLE_SEED = 42
_DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class Stretch:
    """The part of a recording from `start_ns` up to `stop_ns`."""

    start_ns: int
    stop_ns: int
    splits: Splits


def resolve_split(split: SplitConfig, recordings: Sequence[Recording], *, trials: bool) -> SplitConfig:
    """Fill in a `by` that was left out. `trials` says that each recording is one clip."""
    if split.by is not None:
        return split
    subjects = len({recording.fields.get("subject") for recording in recordings})
    if subjects >= len(SPLITS):
        by, folds = "subject", min(subjects, _DEFAULT_FOLDS)
    elif trials:
        by, folds = "shuffle", _DEFAULT_FOLDS
    else:
        return split.model_copy(update={"by": "time"})
    if split.ratios != SplitConfig().ratios:
        return split.model_copy(update={"by": by})
    return split.model_copy(update={"by": by, "folds": split.folds or folds})


def split_stretches(
    split: SplitConfig, recordings: Sequence[Recording], spans_ns: Sequence[tuple[int, int]]
) -> list[list[Stretch]]:
    """Each recording's span as stretches: several when splitting by time, else the one."""
    if split.by == "time":
        return [_cut_in_time(split, *span) for span in spans_ns]
    by_recording = split_by_field(split, recordings)
    return [[Stretch(*span, splits)] for span, splits in zip(spans_ns, by_recording, strict=True)]


def split_by_field(split: SplitConfig, recordings: Sequence[Recording]) -> list[Splits]:
    """Keep the recordings that agree in the field `split.by` together."""
    by, known = str(split.by), recordings[0].fields
    for name in filter(None, (by, split.within)):
        if name not in known:
            hint = suggest(name, known) if known else "Add the field, or split by time."
            raise InputError(f"data.split: {name!r} is not a field of data.captures. {hint}")
    groups = [(recording.fields.get(split.within or ""), recording.fields[by]) for recording in recordings]
    values: defaultdict[str | None, set[str]] = defaultdict(set)
    for place, value in groups:
        values[place].add(value)
    assigned: dict[tuple[str | None, str], Splits] = {}
    for place, found in values.items():
        needed = max(len(SPLITS), split.folds or 0)
        if len(found) < needed:
            where = f" within {split.within} {place!r}" if place else ""
            raise InputError(
                f"data.split: {len(found)} values of {by!r}{where} cannot fill {needed} splits or folds. "
                "Record more, use fewer folds, or split by time."
            )
        ordered = sorted(found, key=natural_order)
        assigned |= dict(zip([(place, value) for value in ordered], _deal(split, len(ordered)), strict=True))
    return [assigned[group] for group in groups]


def split_shuffled(split: SplitConfig, classes: Sequence[int]) -> list[Splits]:
    """Wi-CSNet's shuffled `StratifiedKFold`, with validation drawn class by class from the rest."""
    from sklearn.model_selection import StratifiedKFold

    labels = np.asarray(classes)
    needed = max(len(SPLITS), split.folds or 0)
    if (fewest := np.unique(labels, return_counts=True)[1].min()) < needed:
        raise InputError(
            f"data.split: a class has {fewest} samples, and shuffling needs {needed} of each. "
            "Record more, or use fewer folds."
        )
    random = np.random.default_rng(_PAPER_SHUFFLE_SEED)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    table = np.full((len(labels), split.folds or 1), "train", dtype=object)
    if split.folds is None:
        for rows in members:
            table[random.permutation(rows)] = _deal(split, len(rows))
        return list(map(tuple, table))
    folds = StratifiedKFold(split.folds, shuffle=True, random_state=_PAPER_SHUFFLE_SEED)
    for fold, (rest, test) in enumerate(folds.split(labels, labels)):
        table[test, fold] = "test"
        for rows in members:
            candidates = random.permutation(np.intersect1d(rows, rest))
            table[candidates[: _validation_count(split, len(candidates))], fold] = "validation"
    return list(map(tuple, table))


def _cut_in_time(split: SplitConfig, start_ns: int, stop_ns: int) -> list[Stretch]:
    if split.folds == 2:
        raise InputError("data.split: splitting by time needs at least 3 folds, to leave one for validation.")
    shares = np.ones(split.folds) if split.folds else np.array(split.ratios)
    cuts = np.rint(np.cumsum(shares)[:-1] / shares.sum() * (stop_ns - start_ns))
    edges = [start_ns, *(start_ns + int(cut) for cut in cuts), stop_ns]
    dealt = _deal(split, len(shares))
    return [Stretch(*span, splits) for span, splits in zip(pairwise(edges), dealt, strict=True)]


def _deal(split: SplitConfig, count: int) -> list[Splits]:
    """Deal `count` ordered groups into splits, none of them empty."""
    if split.folds is None:
        quotas = np.array(split.ratios) / sum(split.ratios) * count
        sizes = np.ones(len(SPLITS), int)
        for _ in range(count - len(SPLITS)):
            sizes[np.argmax(quotas - sizes)] += 1
        return [(name,) for name, size in zip(SPLITS, sizes, strict=True) for _ in range(size)]
    table = np.full((count, split.folds), "train", dtype=object)
    for fold, test in enumerate(np.array_split(np.arange(count), split.folds)):
        rest = count - len(test)
        if rest < 2:
            raise InputError(f"data.split: {count} groups leave none to train on. Use more folds.")
        table[test, fold] = "test"
        table[(test[-1] + 1 + np.arange(_validation_count(split, rest))) % count, fold] = "validation"
    return list(map(tuple, table))


def _validation_count(split: SplitConfig, rest: int) -> int:
    return min(max(1, round(split.validation * rest)), rest - 1)
