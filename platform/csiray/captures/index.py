"""The cheap first pass: who is in a capture, when, and which bytes hold which times."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from csiray.captures.blocks import Block, Tally, frame_heads, read_blocks
from csiray.captures.clocks import CLOCKS
from csiray.captures.layout import Link, supply_of
from csiray.captures.options import DEFAULTS, Options
from csiray.captures.origin import Input, Origin
from csiray.captures.records import NO_TIME, Scan, link_name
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


def index_capture(
    path: Input, options: Options = DEFAULTS, *, name: str | None = None, visit: Callable[[Scan], None] | None = None
) -> CaptureIndex:
    """Index a file, or bytes that messages call `name`, which the index keeps. `visit` sees each block's records."""
    origin, tally = Origin.of(path, name), Tally()
    by_sender = defaultdict[int, Link](Link)
    entries, records = [], 0
    with open_source(origin, options) as source:
        for block, scan in read_blocks(source, options, tally):
            entries.append(Entry(block, *_add_to_links(by_sender, scan)))
            records += len(scan.records)
            if visit:
                visit(scan)
    clocks, links = tally.clocks, {link_name(sender): link for sender, link in by_sender.items()}
    for link in links.values():
        link.span_ns = {clock: span for clock, span in link.span_ns.items() if clock in clocks}
    rejected = dict(+tally.rejected)
    return CaptureIndex(origin, options, source.reader.name, records, rejected, clocks, links, tally.reboots, entries)


def _add_to_links(links: defaultdict[int, Link], scan: Scan) -> tuple[int, Spans]:
    """Count a block's frames, and return how many there are and their spans."""
    heads = frame_heads(scan.records)
    keys = scan.records["shape"]
    edges = np.append(np.flatnonzero(~scan.records["joined"]), len(keys))
    kinds = keys if len(heads) == len(keys) else np.add.reduceat(_scrambled(keys), edges[:-1])
    # A passive capture hears thousands of transmitters, so each run of one sender and kind is reduced at once.
    order = np.lexsort((kinds, heads["transmitter"]))
    senders, kinds = heads["transmitter"][order], kinds[order]
    runs = np.flatnonzero(np.append(True, (senders[1:] != senders[:-1]) | (kinds[1:] != kinds[:-1])))
    supplies = {
        kind: supply_of(*(scan.shapes[key] for key in keys[edges[frame] : edges[frame + 1]].tolist()))
        for kind, frame in dict(zip(kinds[runs].tolist(), order[runs].tolist(), strict=True)).items()
    }
    owners = [links[sender] for sender in senders[runs].tolist()]
    for link, kind, count in zip(owners, kinds[runs].tolist(), np.diff(runs, append=len(order)).tolist(), strict=True):
        link.frames += count
        link.supplies[supplies[kind]] += count
    block_spans: Spans = {}
    for clock in CLOCKS:
        times = heads[clock][order]
        lasts = np.maximum.reduceat(times, runs)
        if lasts.max() != NO_TIME:
            firsts = np.minimum.reduceat(np.where(times == NO_TIME, lasts.max(), times), runs)
            block_spans[clock] = int(firsts.min()), int(lasts.max())
            for link, first, last in zip(owners, firsts.tolist(), lasts.tolist(), strict=True):
                if last != NO_TIME:
                    known = link.span_ns.get(clock, (first, last))
                    link.span_ns[clock] = min(known[0], first), max(known[1], last)
    return len(heads), block_spans


def _scrambled(keys: np.ndarray) -> np.ndarray:
    """Hashes whose sum tells one set of shapes from another."""
    mixed = (keys + 1) * 0x2545F4914F6CDD1D
    return (mixed ^ mixed >> 29) * 0x2545F4914F6CDD1D
