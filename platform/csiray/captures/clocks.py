"""From the timestamps as stored to times that can be trusted: wraps, reboots and wild values."""

from typing import NamedTuple

import numpy as np

from csiray.captures.bits import compiled, inner
from csiray.captures.records import NO_TIME

CLOCKS = ("host", "device")
WRAP_32_BIT_US = 2**32 * 1000
# How many later timestamps can testify against a wild one, and so the longest run of them that is caught.
LOOKAHEAD = 3

_SECOND = 10**9
# Frames may be this far out of order. A device clock that steps back further has wrapped or restarted.
_DEVICE_DISORDER_NS = _SECOND
_HOST_DISORDER_NS = 60 * _SECOND
# A first or last frame has only one neighbour, and counts as wild when it is this far from it.
_LONELY_NS = 60 * _SECOND
# A step back is a wrap if that makes it a step forward of at most this.
_WRAP_GAP_NS = 300 * _SECOND
# Drivers can deliver stale frames this late. A reboot would have set the clock back by most of its value.
_STALE_NS = 10 * _SECOND
# Nobody knows how long a reboot took. The new uptime stands in for it, up to this.
_REBOOT_GAP_NS = 10 * _SECOND


class ClockState(NamedTuple):
    seen: int = 0
    stored_ns: int = 0
    time_ns: int = 0
    step_ns: int = 0
    reboots: int = 0


@inner
def _step(earlier: int, later: int, wrap_ns: int) -> int:
    """The shortest signed way from one stored time to another."""
    step = later - earlier
    return (step + wrap_ns // 2) % wrap_ns - wrap_ns // 2 if wrap_ns else step


@inner
def _lonely(gap: int, usual_step: int, disorder_ns: int) -> bool:
    return (gap < -disorder_ns or gap > _LONELY_NS) and abs(gap) // 20 > abs(usual_step)


@inner
def _wild(stored: np.ndarray, i: int, state: np.ndarray, wrap_ns: int, disorder_ns: int, final: bool) -> bool:
    """Whether stored[i] is far from neighbours that agree with each other."""
    seen, previous, usual_step = state[0], state[1], state[3]
    if seen == 0:
        if i + 2 >= len(stored) or stored[i + 1] == NO_TIME or stored[i + 2] == NO_TIME:
            return False
        usual_step = _step(stored[i + 1], stored[i + 2], wrap_ns)
        return _lonely(_step(stored[i], stored[i + 1], wrap_ns), usual_step, disorder_ns)
    gap = _step(previous, stored[i], wrap_ns)
    if i + 1 == len(stored):
        return final and seen > 1 and _lonely(gap, usual_step, disorder_ns)
    for j in range(i + 1, min(i + 1 + LOOKAHEAD, len(stored))):
        if stored[j] != NO_TIME:
            excursion = min(abs(gap), abs(_step(stored[i], stored[j], wrap_ns)))
            if excursion > disorder_ns and excursion // 4 > abs(_step(previous, stored[j], wrap_ns)):
                return True
    return False


@compiled
def _follow(
    stored: np.ndarray, times: np.ndarray, state: np.ndarray, wrap_ns: int, disorder_ns: int, final: bool
) -> None:
    for i in range(len(times)):
        now = stored[i]
        step = now - state[1]
        ordinary = state[0] > 0 and 0 <= step <= disorder_ns
        if now == NO_TIME or (not ordinary and _wild(stored, i, state, wrap_ns, disorder_ns, final)):
            times[i] = NO_TIME
            continue
        if wrap_ns and state[0] > 0 and not ordinary:
            forward = step % wrap_ns
            if wrap_ns - forward <= disorder_ns:
                step = forward - wrap_ns
            elif step >= 0 or forward <= _WRAP_GAP_NS:
                step = forward
            elif -step > min(_STALE_NS, now // 4):
                step = min(max(now, disorder_ns), _REBOOT_GAP_NS)
                state[4] += 1
        times[i] = state[2] + step
        state[0], state[1], state[2], state[3] = state[0] + 1, now, times[i], step


def follow(
    stored: np.ndarray, ahead: tuple[int, ...] | None, state: ClockState, wrap_ns: int
) -> tuple[np.ndarray, ClockState]:
    """Continuous times for stored ones, NO_TIME for the wild, and the state for the next call.

    `ahead` holds the stored times that come next: empty at the end of a file, None if not yet known.
    """
    if len(stored) == 0 or (stored[0] == NO_TIME and stored.max() == NO_TIME):
        return stored, state
    disorder_ns = min(_DEVICE_DISORDER_NS, wrap_ns // 64) if wrap_ns else _HOST_DISORDER_NS
    times, after = np.empty(len(stored), np.int64), np.array(state, np.int64)
    _follow(
        np.concatenate([stored, np.array(ahead or (), np.int64)]),
        times,
        after,
        wrap_ns,
        disorder_ns,
        ahead == (),
    )
    return times, ClockState(*after.tolist())
