"""What a report is made of. Every string here is plain text, which each format escapes in its own way."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from matplotlib.figure import Figure

MISSING = "\N{EN DASH}"


@dataclass(frozen=True)
class Number:
    """A value with its format for readers. CSV files get the value itself."""

    value: float
    spec: str = "g"
    spread: float = math.nan
    best: bool = False

    def __str__(self) -> str:
        return MISSING if math.isnan(self.value) else format(self.value, self.spec)

    @property
    def spread_text(self) -> str:
        return "" if math.isnan(self.spread) else format(self.spread, self.spec)


@dataclass(frozen=True)
class Name:
    """A method's name, shown with its colour."""

    text: str
    colour: str
    chosen: bool = False

    def __str__(self) -> str:
        return self.text


Entry = str | Number | Name


@dataclass(frozen=True)
class Column:
    title: str
    entries: Sequence[Entry]
    group: str = ""
    """A heading that neighbouring columns share."""

    @property
    def numeric(self) -> bool:
        return all(isinstance(entry, Number) for entry in self.entries)


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its files. It never holds a user's text."""
    title: str
    caption: str
    columns: Sequence[Column]
    on_page: bool = True

    @property
    def rows(self) -> list[tuple[Entry, ...]]:
        return list(zip(*(column.entries for column in self.columns), strict=True))

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each shared heading and the columns that it spans; empty if there are none."""
        spans = [(group, len(list(same))) for group, same in groupby(column.group for column in self.columns)]
        return spans if any(group for group, _ in spans) else []


@dataclass(frozen=True)
class Chart:
    name: str
    """The stem of its file. It never holds a user's text."""
    title: str
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["plain", "lead", "caution", "alarm"] = "plain"


@dataclass(frozen=True)
class Listing:
    title: str
    text: str
    folded: bool = False


@dataclass(frozen=True)
class Headlines:
    """A few large figures, each with what it measures."""

    figures: Sequence[tuple[str, str]]


Block = Table | Chart | Text | Listing | Headlines


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def count(value: float) -> Number:
    return Number(value, ",.0f")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def mark_best(numbers: Iterable[Number], *, highest: bool) -> list[Number]:
    """Mark the best of several, and all that read the same."""
    listed = list(numbers)
    known = [number for number in listed if not math.isnan(number.value)]
    if len(known) < 2:
        return listed
    best = (max if highest else min)(known, key=lambda number: number.value)
    return [replace(number, best=str(number) == str(best)) for number in listed]
