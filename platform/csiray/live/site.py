"""The frames of one site's senders, merged on one timeline and cut into samples as they become complete."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from csiray.captures import mac_number
from csiray.datasets.specs import InputSpec
from csiray.features.windows import NS_PER_S, to_ns
from csiray.live.cutting import Cutter
from csiray.live.station import LiveStation
from csiray.live.wire import Part

# A frame further than this from the site's newest is on another clock.
CLOCK_JUMP_NS = to_ns(10)


def fresh_s(patience_s: float) -> float:
    """How long a live sample is worth an answer. Waiting for a quiet station must not make it stale."""
    return patience_s + 1


def horizon_s(inputs: InputSpec, patience_s: float) -> float:
    """How long a live frame can be part of such a sample."""
    return fresh_s(patience_s) + sum(Cutter(inputs).reach) / NS_PER_S


class Sample(NamedTuple):
    time_ns: int
    features: np.ndarray
    present: np.ndarray


class Site:
    """A sample is cut once every live station has sent a later frame. One silent for `patience_s` is not awaited.

    The caller passes the time, `now_s`, on any steady clock. While `is_live`, samples that are stale by the time they
    are complete are not cut, and `skipped` counts them.
    """

    def __init__(self, inputs: InputSpec, patience_s: float) -> None:
        self._cutter, self._patience_s = Cutter(inputs), patience_s
        assert inputs.radio is not None
        self._stations = {station.name: LiveStation() for station in inputs.radio.stations}
        self._macs = {station.name: list(map(mac_number, station.transmitters)) for station in inputs.radio.stations}
        owners = Counter(mac for macs in self._macs.values() for mac in macs)
        self._own_macs = {name: [mac for mac in macs if owners[mac] == 1] for name, macs in self._macs.items()}
        self.is_live, self.unknown, self.skipped = False, 0, 0
        self._next_ns: int | None = None
        self._cut_ns, self._started_s = 0, 0.0

    def add(self, parts: Iterable[Part], now_s: float) -> set[str]:
        """Returns the stations that the frames were from."""
        fed = set()
        for named, records in parts:
            self.unknown += len(records)
            candidates = {named: self._macs.get(named, [])} if named else self._own_macs
            for name, macs in candidates.items():
                own = (records["transmitter"][:, None] == np.array(macs, np.uint64)).any(axis=1)
                if own.any():
                    self.unknown -= int(own.sum())
                    fed.add(name)
                    self._admit(self._stations[name], records[own], now_s)
        return fed

    def advance(self, now_s: float) -> list[Sample]:
        """The samples that are complete by now, and have a station."""
        newest_ns = self._newest_ns()
        if newest_ns is None:
            return []
        live = [station.newest_ns for station in self._live(now_s) if station.newest_ns is not None]
        if not live:
            # A replay that pauses has lost nothing, so its last samples wait for the rest of their frames.
            return self._cut_until(newest_ns + 1) if self.is_live else []
        # However the stations lag, what is held stays bounded.
        complete_ns = newest_ns - 2 * CLOCK_JUMP_NS
        if len(self._heard()) == len(self._stations) or now_s >= self._started_s + self._patience_s:
            complete_ns = max(complete_ns, min(live))
        return self._cut_until(complete_ns - self._cutter.reach[1])

    def leave(self, names: Collection[str], now_s: float) -> list[Sample]:
        """These stations' sender has finished. After the last one, a new stream may begin at any time."""
        for name in names:
            self._stations[name].heard_s = -math.inf
        samples = self.advance(now_s)
        if names and not self._live(now_s) and (newest_ns := self._newest_ns()) is not None:
            samples += self._cut_until(newest_ns + 1)
            self._restart()
        return samples

    def health(self, now_s: float) -> dict[str, Any]:
        stations = {
            name: {"state": station.state(now_s - self._patience_s), **+station.counts}
            for name, station in self._stations.items()
        }
        return {"stations": stations, "unknown": self.unknown}

    def counts(self) -> Counter[tuple[str, str]]:
        """Frames so far, by station and by what became of them."""
        known = {(name, fate): n for name, station in self._stations.items() for fate, n in station.counts.items()}
        return +Counter(known | {("", "unknown"): self.unknown})

    def _admit(self, station: LiveStation, records: np.ndarray, now_s: float) -> None:
        records = station.sift(records, now_s)
        if not len(records):
            return
        usable = self._usable(records["time_ns"])
        if not usable.any():
            station.astray_s = now_s
            if self._is_outvoted(int(records["time_ns"][0]), now_s):
                self._restart()
                usable = self._usable(records["time_ns"])
        if not self._heard():
            self._started_s = now_s
        fates = np.where(usable, "accepted", "off_clock").astype("U9")
        if self._next_ns is not None:
            # A late frame has missed a sample, and still counts in those to come that it belongs to.
            is_near = records["time_ns"] >= self._next_ns - CLOCK_JUMP_NS
            fates[is_near & (records["time_ns"] <= self._cut_ns + self._cutter.reach[1])] = "late"
        time_ns, csi, rssi = (records[name][usable] for name in ("time_ns", "csi", "rssi"))
        if usable.any() and not station.add(time_ns, self._cutter.per_frame(csi, rssi), now_s):
            fates[usable] = "overflow"
        station.counts.update(fates.tolist())

    def _usable(self, time_ns: np.ndarray) -> np.ndarray:
        newest_ns = self._newest_ns()
        around_ns = int(time_ns[0]) if newest_ns is None else newest_ns
        first_ns = around_ns - CLOCK_JUMP_NS if self._next_ns is None else self._next_ns - self._cutter.reach[0]
        return (time_ns >= first_ns) & (time_ns <= around_ns + CLOCK_JUMP_NS)

    def _is_outvoted(self, time_ns: int, now_s: float) -> bool:
        """The timeline follows a clock that jumped only if most stations did. One wrong clock cannot move it."""
        astray = [station for station in self._stations.values() if station.astray_s > now_s - self._patience_s]
        steady = [station for station in self._live(now_s) if station not in astray]
        has_jumped = abs(time_ns - (self._newest_ns() or 0)) > CLOCK_JUMP_NS
        return len(astray) > len(steady) if has_jumped else not self._live(now_s)

    def _cut_until(self, stop_ns: int) -> list[Sample]:
        start_ns = self._next_ns
        if start_ns is None:
            start_ns = min(int(station.times_ns().min()) for station in self._heard())
        at_ns = self._cutter.instants_ns(start_ns, stop_ns)
        if not len(at_ns):
            return []
        self._next_ns, self._cut_ns = stop_ns, int(at_ns[-1])
        if self.is_live:
            stale_ns, at_ns = np.split(at_ns, [np.searchsorted(at_ns, at_ns[-1] - to_ns(fresh_s(self._patience_s)))])
            self.skipped += self._count_with_frames(stale_ns) if len(stale_ns) else 0
        span = int(at_ns[0]) - self._cutter.reach[0], self._cut_ns + self._cutter.reach[1]
        heard = {at: frames for at, station in enumerate(self._stations.values()) if (frames := station.frames(*span))}
        samples = map(Sample, at_ns.tolist(), *self._cutter.cut(heard, at_ns))
        return [sample for sample in samples if sample.present.any()]

    def _count_with_frames(self, at_ns: np.ndarray) -> int:
        time_ns = np.sort(np.concatenate([station.times_ns() for station in self._heard()]))
        before, after = self._cutter.reach
        return int((np.searchsorted(time_ns, at_ns + after, "right") > np.searchsorted(time_ns, at_ns - before)).sum())

    def _restart(self) -> None:
        self._next_ns = None
        for station in self._stations.values():
            station.forget()

    def _heard(self) -> list[LiveStation]:
        return [station for station in self._stations.values() if station.newest_ns is not None]

    def _live(self, now_s: float) -> list[LiveStation]:
        return [station for station in self._stations.values() if station.heard_s > now_s - self._patience_s]

    def _newest_ns(self) -> int | None:
        times_ns = [station.newest_ns for station in self._stations.values() if station.newest_ns is not None]
        return max(times_ns, default=None)
