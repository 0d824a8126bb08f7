"""Cut a capture into blocks that can each be read again alone, with exactly the same result."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from csiray.captures.clocks import CLOCKS, LOOKAHEAD, ClockState, follow
from csiray.captures.options import FRAME_TYPES, Options
from csiray.captures.records import NO_TIME, Scan
from csiray.captures.source import Source
from csiray.errors import InputError

BLOCK_BYTES = 2 << 20


class Block(NamedTuple):
    """The arguments of one scan, and what each clock needs from before and after it."""

    offset: int
    size: int
    final: bool
    state: Any
    clock_states: tuple[ClockState, ...]
    ahead: tuple[tuple[int, ...], ...]


@dataclass
class Tally:
    """What a pass over a capture or a stream has met so far."""

    rejected: Counter[str] = field(default_factory=Counter)
    clock_states: tuple[ClockState, ...] = (ClockState(),) * len(CLOCKS)

    @property
    def reboots(self) -> int:
        return sum(state.reboots for state in self.clock_states)

    @property
    def clocks(self) -> tuple[str, ...]:
        """Those that time at least half of the records."""
        seen = [state.seen for state in self.clock_states]
        return tuple(clock for clock, count in zip(CLOCKS, seen, strict=True) if count and 2 * count >= max(seen))

    def admit(self, scan: Scan, ahead: tuple | None, wrap_ns: int, options: Options) -> None:
        """Replace the scan's stored times by continuous ones, and remove the records that are not wanted."""
        records, states = scan.records, []
        # An array may have no times at all, and its records are none the worse for it.
        timeless = all((records[clock] == NO_TIME).all() for clock in CLOCKS)
        timed = np.zeros(len(records), bool)
        for i, clock in enumerate(CLOCKS):
            period = wrap_ns if clock == "device" else 0
            times, state = follow(records[clock], ahead[i] if ahead else None, self.clock_states[i], period)
            records[clock] = times
            timed |= times != NO_TIME
            states.append(state)
        self.clock_states = tuple(states)
        if not timeless or any(state.seen for state in states):
            self._keep(scan, timed, "bad_timestamp")
        if options.frame_types is not None:
            wanted = [-1, *(FRAME_TYPES.index(kind) for kind in options.frame_types)]
            self._keep(scan, np.isin(scan.records["frame_type"], wanted), "frame_type")

    def _keep(self, scan: Scan, kept: np.ndarray, reason: str) -> None:
        if kept.all():
            return
        self.rejected[reason] += int((~kept).sum())
        frames = np.cumsum(~scan.records["joined"])[kept]
        scan.records = scan.records[kept]
        scan.records["joined"] = np.diff(frames, prepend=-1) == 0


def _scans(source: Source, options: Options, tally: Tally) -> Iterator[tuple[tuple, Scan]]:
    """The scans that found records, each with the arguments that repeat it."""
    offset, size, state = 0, BLOCK_BYTES, None
    refusal, found = None, False
    while offset < source.size:
        data = source.read(offset, size)
        final = offset + size >= source.size
        scan = source.reader.scan(data, final, state, options)
        if scan.consumed == 0 and not final:
            size *= 2
            continue
        tally.rejected.update(scan.rejected)
        refusal = refusal or scan.refusal
        if len(scan.records):
            found = True
            yield (offset, len(data), final, state), scan
        if final:
            break
        offset, size, state = offset + scan.consumed, BLOCK_BYTES, scan.state
    if refusal and not found:
        raise InputError(refusal)


def read_blocks(source: Source, options: Options, tally: Tally) -> Iterator[tuple[Block, Scan]]:
    """Every block that has records, in file order. `tally` is complete once they are exhausted."""
    scans = _scans(source, options, tally)
    # Each scan has a record, so this many scans hold all that the clocks need to see ahead.
    waiting = deque(islice(scans, LOOKAHEAD))
    while waiting:
        arguments, scan = waiting.popleft()
        waiting.extend(islice(scans, 1))
        following = [each.records[:LOOKAHEAD] for _, each in waiting]
        ahead = tuple(
            tuple(time for records in following for time in records[clock].tolist())[:LOOKAHEAD] for clock in CLOCKS
        )
        block = Block._make((*arguments, tally.clock_states, ahead))
        tally.admit(scan, ahead, source.reader.wrap_ns, options)
        if len(scan.records):
            yield block, scan


def read_block(source: Source, options: Options, block: Block) -> Scan:
    scan = source.reader.scan(source.read(block.offset, block.size), block.final, block.state, options)
    Tally(clock_states=block.clock_states).admit(scan, block.ahead, source.reader.wrap_ns, options)
    return scan


def frame_heads(records: np.ndarray) -> np.ndarray:
    """The first record of each frame, which gives the frame its time, transmitter and RSSI."""
    return records[~records["joined"]] if records["joined"].any() else records
