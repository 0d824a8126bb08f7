"""The antennas and subcarriers that frames of different shapes are all mapped onto."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np

from csiray.captures.records import Shape
from csiray.errors import InputError

# A layout must suit this share of each link's frames.
_BULK = 0.9
# Links with less than this share of the busiest one's frames are passers-by, and have no say.
_PASSER_BY = 0.01
# Damage can invent any number of rare shapes.
_COMMONEST = 12


@dataclass(frozen=True)
class Layout:
    """Signed subcarrier indices, ascending, and (rx, tx) antenna pairs."""

    subcarriers: tuple[int, ...]
    antennas: tuple[tuple[int, int], ...]

    def __post_init__(self) -> None:
        # JSON brings lists back.
        object.__setattr__(self, "subcarriers", tuple(int(k) for k in self.subcarriers))
        object.__setattr__(self, "antennas", tuple((int(rx), int(tx)) for rx, tx in self.antennas))
        if any(not axis or len(set(axis)) < len(axis) for axis in (self.subcarriers, self.antennas)):
            raise InputError("A layout needs at least one subcarrier and one antenna, each named once.")


class Supply(NamedTuple):
    """What one kind of frame has."""

    antennas: frozenset[tuple[int, int]]
    subcarriers: frozenset[int]
    preferred: frozenset[int]


@dataclass
class Link:
    """The frames of one transmitter in one capture. `span_ns` is the earliest and latest time, by clock."""

    frames: int = 0
    span_ns: dict[str, tuple[int, int]] = field(default_factory=dict)
    supplies: Counter[Supply] = field(default_factory=Counter)


@lru_cache(maxsize=1024)
def supply_of(*shapes: Shape) -> Supply:
    """What a frame made of records of these shapes has."""
    antennas = frozenset(antenna for shape in shapes for antenna in shape.antennas)
    first = shapes[0]
    return Supply(antennas, frozenset(first.bin_of), frozenset(first.preferred or first.bin_of))


def choose_layout(links: Iterable[Link]) -> Layout:
    """The largest layout that the bulk of every link's frames can supply, or else the one that most can."""
    heard = [link for link in links if link.frames]
    if not heard:
        raise InputError("There are no frames to choose subcarriers from. Check the captures and stations.")
    busiest = max(link.frames for link in heard)
    heard = [link for link in heard if link.frames >= _PASSER_BY * busiest]
    totals = sum((link.supplies for link in heard), Counter[Supply]())
    common = [supply for supply, _ in totals.most_common(_COMMONEST)]
    antenna_sets = {supply.antennas for supply in common}
    antenna_sets |= {a & b for a, b in combinations(antenna_sets, 2)} | {frozenset.intersection(*antenna_sets)}
    shares = np.array([[link.supplies[supply] / link.frames for supply in totals] for link in heard])

    def merit(layout: Layout) -> tuple:
        antennas, subcarriers = set(layout.antennas), set(layout.subcarriers)
        served = shares @ [antennas <= has.antennas and subcarriers <= has.subcarriers for has in totals]
        size, mean = len(antennas) * len(subcarriers), round(served.mean(), 9)
        rank = (True, size, mean) if served.min() >= _BULK - 1e-9 else (False, mean, size)
        return rank, layout.subcarriers, layout.antennas

    candidates = [
        Layout(tuple(sorted(subcarriers)), tuple(sorted(antennas)))
        for subcarriers in {supply.preferred for supply in common}
        for antennas in antenna_sets
        if antennas
    ]
    return max(candidates, key=merit)


@lru_cache(maxsize=1024)
def mapping(shape: Shape, layout: Layout) -> list[tuple[np.ndarray, int]]:
    """The runs of stored values that a record gives to a frame on `layout`, each with its first place there."""
    if not all(k in shape.bin_of for k in layout.subcarriers):
        return []
    bins, runs, row = np.array([shape.bin_of[k] for k in layout.subcarriers]), [], 0
    for is_supplied, run in groupby(layout.antennas, lambda antenna: antenna in shape.antennas):
        antennas = list(run)
        if is_supplied:
            runs.append((np.concatenate([shape.positions(antenna, bins) for antenna in antennas]), row * len(bins)))
        row += len(antennas)
    return runs
