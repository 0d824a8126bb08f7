"""Walk a chain of length-prefixed records, and find the chain again after damage."""

from collections.abc import Callable

import numpy as np

from csiray.captures.bits import inner, template, u8

# What a stretch of bytes is. Only CSI, UNSUPPORTED and SNAPPED have headers too exact to arise by chance.
CSI, UNSUPPORTED, SNAPPED, NOT_CSI, HEADER, COMPANION, DAMAGED, TRUNCATED = range(8)
_REASONS = {
    UNSUPPORTED: "unsupported",
    SNAPPED: "snapped",
    NOT_CSI: "not_csi",
    DAMAGED: "damaged",
    TRUNCATED: "truncated",
}
# No frame, with whatever lies between its records, is longer.
LONGEST_FRAME_BYTES = 1 << 18
_FILL_BYTES = 8


@template
def _next_certain(measure: Callable, data: np.ndarray, start: int, stop: int, variant: int) -> int:
    found = start
    while found < stop and measure(data, found, variant)[0] > SNAPPED:
        found += 1
    return found


@inner
def _filled_across(data: np.ndarray, edge: int) -> bool:
    """Whether one byte repeats on both sides of `edge`, as in a block that a failing disk has blanked."""
    if edge < _FILL_BYTES or edge + _FILL_BYTES > len(data):
        return False
    same = 0
    for at in range(edge - _FILL_BYTES, edge + _FILL_BYTES):
        same += u8(data, at) == u8(data, edge)
    return same == 2 * _FILL_BYTES


@template
def walk(measure: Callable, data: np.ndarray, final: bool, variant: int, header_bytes: int) -> np.ndarray:
    """Rows of (start, kind) that tile the data. The last row only marks where the walk stopped.

    `measure(data, at, variant)` gives the kind and length of what starts at `at`, from at most `header_bytes`
    bytes: DAMAGED if it is no record, TRUNCATED if the data ends too soon to tell. Lengths are 8 or more.
    """
    size = len(data)
    # Short of the end of the file, nothing is judged without its whole header in view.
    horizon = size if final else size - header_bytes
    items = np.empty((size // 4 + 2, 2), np.int64)
    count = at = 0
    kind, length = measure(data, 0, variant)
    while at < horizon:
        end = size if kind == TRUNCATED else at + length
        if kind != DAMAGED and end > horizon and not final:
            break
        following, following_length = DAMAGED, 0
        if kind != DAMAGED and end < size:
            following, following_length = measure(data, end, variant)
        if kind > SNAPPED or following == NOT_CSI or following >= DAMAGED:
            # This length may be wrong, or bytes may be lost, so the next record may start sooner.
            stop = horizon if kind == DAMAGED else min(end, horizon)
            found = _next_certain(measure, data, at + 1, stop, variant)
            if found < stop or kind == DAMAGED:
                kind, end = DAMAGED, found
                following, following_length = measure(data, end, variant)
            elif end > size:
                kind, end = TRUNCATED, size
            elif following == DAMAGED and end < size and (kind == NOT_CSI or _filled_across(data, end)):
                kind = DAMAGED
        if kind != DAMAGED or count == 0 or items[count - 1, 1] != DAMAGED:
            items[count, 0], items[count, 1] = at, kind
            count += 1
        at, kind, length = end, following, following_length
    items[count, 0], items[count, 1] = at, TRUNCATED
    return items[: count + 1]


def settle(items: np.ndarray, final: bool, resume: int | None = None) -> tuple[np.ndarray, int, dict[str, int]]:
    """The items that this stretch keeps, the bytes that they span, and the rejected among them by reason.

    Items from number `resume` on may belong with bytes still to come, and are left to the next stretch.
    By default those are the ones after the last CSI record.
    """
    kept = len(items) - 1
    if not final:
        if resume is None:
            records = np.flatnonzero(items[:, 1] == CSI)
            resume = records[-1] + 1 if len(records) else 0
        if items[-1, 0] - items[resume, 0] < LONGEST_FRAME_BYTES:
            kept = resume
    counts = np.bincount(items[:kept, 1], minlength=TRUNCATED + 1).tolist()
    rejected = {reason: counts[kind] for kind, reason in _REASONS.items() if counts[kind]}
    return items[:kept], int(items[kept, 0]), rejected


def holds_records(items: np.ndarray) -> bool:
    """Whether a file is of the format walked: it opens with a record, or has several."""
    records = np.flatnonzero(items[:, 1] <= UNSUPPORTED)
    return len(records) >= 3 or (len(records) > 0 and DAMAGED not in items[: records[0], 1])
