"""The cheap first pass: who is in a capture, when, and which bytes hold which times."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from csiray.captures.blocks import Block, Tally, frame_heads, read_blocks
from csiray.captures.clocks import CLOCKS
from csiray.captures.layout import Link, supply_of
from csiray.captures.options import DEFAULTS, Options
from csiray.captures.origin import Input, Origin
from csiray.captures.records import NO_TIME, Scan, groups, link_name
from csiray.captures.source import open_source

Spans = dict[str, tuple[int, int]]


class Entry(NamedTuple):
    block: Block
    frames: int
    span_ns: Spans


@dataclass
class CaptureIndex:
    """Attributes:
    records: CSI records accepted. Several Nexmon records may make one frame.
    rejected: everything else in the file, by reason.
    clocks: which of "host" and "device" the frames have.
    links: by lower-case transmitter MAC, or "" where the format has none.
    reboots: restarts of the device clock. Times continue across them, by a guessed gap.
    """

    origin: Origin = field(repr=False)
    options: Options
    format: str
    records: int
    rejected: dict[str, int]
    clocks: tuple[str, ...]
    links: dict[str, Link]
    reboots: int
    entries: list[Entry] = field(repr=False)

    @property
    def path(self) -> str:
        return self.origin.name


def index_capture(path: Input, options: Options = DEFAULTS, *, name: str | None = None) -> CaptureIndex:
    """Index a file, or bytes that messages call `name`. The index of bytes keeps them."""
    origin, tally = Origin.of(path, name), Tally()
    links: dict[str, Link] = {}
    entries, records = [], 0
    with open_source(origin, options) as source:
        for block, scan in read_blocks(source, options, tally):
            entries.append(Entry(block, *_add_to_links(links, scan)))
            records += len(scan.records)
    clocks = tally.clocks
    for link in links.values():
        link.span_ns = {clock: span for clock, span in link.span_ns.items() if clock in clocks}
    rejected = dict(+tally.rejected)
    return CaptureIndex(origin, options, source.reader.name, records, rejected, clocks, links, tally.reboots, entries)


def _add_to_links(links: dict[str, Link], scan: Scan) -> tuple[int, Spans]:
    """Count a block's frames, and return how many there are and their spans."""
    heads = frame_heads(scan.records)
    keys = scan.records["shape"]
    edges = np.append(np.flatnonzero(~scan.records["joined"]), len(keys))
    kinds = keys if len(heads) == len(keys) else np.add.reduceat(_scrambled(keys), edges[:-1])
    block_spans: Spans = {}
    for transmitter, own in groups(heads["transmitter"]):
        link = links.setdefault(link_name(transmitter), Link())
        numbers = np.arange(len(heads))[own]
        link.frames += len(numbers)
        for _, alike in groups(kinds[own]):
            frames = numbers[alike]
            example = keys[edges[frames[0]] : edges[frames[0] + 1]].tolist()
            link.supplies[supply_of(*(scan.shapes[key] for key in example))] += len(frames)
        for clock in CLOCKS:
            times = heads[clock][own]
            if (last := int(times.max())) != NO_TIME:
                first = int(times[times != NO_TIME].min())
                _widen(link.span_ns, clock, first, last)
                _widen(block_spans, clock, first, last)
    return len(heads), block_spans


def _scrambled(keys: np.ndarray) -> np.ndarray:
    """Hashes whose sum tells one set of shapes from another."""
    mixed = (keys + 1) * 0x2545F4914F6CDD1D
    return (mixed ^ mixed >> 29) * 0x2545F4914F6CDD1D


def _widen(spans: Spans, clock: str, first: int, last: int) -> None:
    known = spans.get(clock, (first, last))
    spans[clock] = min(known[0], first), max(known[1], last)
