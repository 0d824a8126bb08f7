"""A site on a clock that the tests turn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csiray.datasets.specs import InputSpec
from csiray.errors import InputError
from csiray.features.power import normalized_amplitude
from csiray.live import wire
from csiray.live.site import Site
from csiray.live.station import FROZEN_AFTER

MS = 1_000_000
NAMES = ("a", "b", "c")


def inputs_of(align="center"):
    stations = [{"name": n, "file": None, "transmitters": [f"00:00:00:00:00:0{at}"]} for at, n in enumerate(NAMES, 1)]
    layout = {"subcarriers": [1, 2, 3, 4], "antennas": [[0, 0]]}
    radio = {"stations": stations, "layout": layout, "clock": "host", "reader": {}, "offsets_s": {}, "pattern": "*"}
    return InputSpec(stations=NAMES, shape=(4,), radio=radio, window={"width_s": 0.4, "labeled_hz": 10, "align": align})


class Room:
    """Three stations at 100 Hz, whose senders report every 50 ms."""

    def __init__(self):
        self.site, self.rng = Site(inputs_of(), patience_s=1), np.random.default_rng(0)
        self.now_ms, self.samples = 0, []

    def frames(self, station, time_ms):
        csi = self.rng.normal(size=(len(time_ms), 1, 4)).astype(np.complex64)
        return wire.as_records(np.array(time_ms, np.int64) * MS, station + 1, csi, np.zeros(len(time_ms)))

    def send(self, *records):
        self.site.add([("", each) for each in records], self.now_ms / 1000)
        self.samples += self.site.advance(self.now_ms / 1000)

    def run(self, seconds, stations=(0, 1, 2), shifts_ms=(0, 0, 0), frozen=None):
        for _ in range(round(seconds * 20)):
            time_ms = self.now_ms + np.arange(0, 50, 10)
            self.now_ms += 50
            for station in stations:
                records = self.frames(station, time_ms + shifts_ms[station])
                if station == frozen:
                    records["csi"] = 1
                self.send(records)

    def health(self, name):
        return self.site.health(self.now_ms / 1000)["stations"][name]

    def present(self):
        return self.samples[-1].present.tolist()


@given(st.integers(0, 2**32), st.sampled_from(["center", "causal"]))
def test_windows_equal_a_slow_reference_however_senders_interleave(seed, align):
    room, rng = Room(), np.random.default_rng(seed)
    room.site = Site(inputs_of(align), patience_s=1)
    own = [room.frames(at, np.sort(rng.integers(0, 3000, rng.integers(1, 60)))) for at in range(3)]
    queues = [np.array_split(records, rng.integers(1, len(records) + 1)) for records in own]
    for at in rng.permutation([at for at, queue in enumerate(queues) for _ in queue]):
        room.send(queues[at].pop(0))
    room.samples += room.site.leave(NAMES, 0)

    expected, (before, after) = {}, (200, 200) if align == "center" else (400, 0)
    times_ms = [records["time_ns"] // MS for records in own]
    for at_ms in range(0, 3000, 100):
        inside = [
            records[(t >= at_ms - before) & (t <= at_ms + after)] for records, t in zip(own, times_ms, strict=True)
        ]
        if min(map(min, times_ms)) <= at_ms <= max(map(max, times_ms)) and any(map(len, inside)):
            means = [normalized_amplitude(each["csi"].copy()).sum(axis=0) / max(len(each), 1) for each in inside]
            expected[at_ms * MS] = means, [len(each) > 0 for each in inside]
    assert [sample.time_ns for sample in room.samples] == list(expected)
    for sample in room.samples:
        np.testing.assert_allclose(sample.features, expected[sample.time_ns][0], atol=1e-5)
        assert sample.present.tolist() == expected[sample.time_ns][1]


@pytest.mark.parametrize(("fault", "state"), [({"stations": (0, 2)}, "silent"), ({"frozen": 1}, "frozen")])
def test_a_failed_station_goes_missing_and_returns(fault, state):
    room = Room()
    room.run(1)
    assert room.present() == [True, True, True]
    room.run(2, **fault)
    assert (room.present(), room.health("b")["state"]) == ([True, False, True], state)
    assert room.health("b").get("frozen", 0) == (200 - FROZEN_AFTER) * (state == "frozen")
    room.run(1)
    assert (room.present(), room.health("b")["state"]) == ([True, True, True], "live")
    assert set(np.diff([sample.time_ns for sample in room.samples])) == {100 * MS}


def test_a_station_that_never_speaks_is_awaited_only_once():
    room = Room()
    room.run(0.9, stations=(0, 1))
    assert not room.samples
    room.run(0.5, stations=(0, 1))
    assert [sample.time_ns // MS for sample in room.samples] == list(range(0, 1200, 100))


def test_late_repeated_damaged_and_unknown_frames_are_counted_and_change_nothing():
    clean, noisy = Room(), Room()
    for room in (clean, noisy):
        room.run(2)
        room.send(once := room.frames(0, [2000, 2000, 2001]))
    other = Room()
    broken = other.frames(0, [2002, 2003])
    broken["csi"][0], broken["time_ns"][1] = np.nan, -(2**63)
    noisy.send(once, other.frames(0, [500]), broken, other.frames(7, [2002] * 4))
    noisy.site.add([("kitchen", other.frames(0, [2002]))], 2)
    for room in (clean, noisy):
        room.run(1)
    assert noisy.health("a") == {"state": "live", "accepted": 303, "repeated": 3, "late": 1, "damaged": 2}
    assert noisy.site.unknown == 5
    np.testing.assert_array_equal([s.features for s in noisy.samples], [s.features for s in clean.samples])


@pytest.mark.parametrize("shift_ms", [3_600_000, -3_600_000])
def test_one_wrong_clock_is_left_out_and_a_jump_of_all_is_followed(shift_ms):
    room = Room()
    room.run(1)
    room.run(3, shifts_ms=(shift_ms, 0, 0))
    assert (room.present(), room.health("a")["state"]) == ([False, True, True], "off_clock")
    assert room.samples[-1].time_ns == 3700 * MS
    room.run(3, shifts_ms=[shift_ms] * 3)
    assert (room.present(), room.samples[-1].time_ns) == ([True] * 3, (6700 + shift_ms) * MS)


def test_a_wrong_clock_that_speaks_first_is_outvoted():
    room = Room()
    room.run(3, shifts_ms=(3_600_000, 0, 0))
    assert (room.present(), room.samples[-1].time_ns) == ([False, True, True], 2700 * MS)


@pytest.mark.parametrize(("is_live", "first_ms", "skipped"), [(True, 4700, 39), (False, 800, 0)])
def test_a_burst_is_answered_from_near_its_end_unless_it_is_a_replay(is_live, first_ms, skipped):
    room = Room()
    room.site.is_live = is_live
    room.run(1)
    room.samples.clear()
    room.send(*(room.frames(station, np.arange(1000, 7000, 10)) for station in range(3)))
    assert [sample.time_ns // MS for sample in room.samples] == list(range(first_ms, 6800, 100))
    assert room.site.skipped == skipped


@pytest.mark.parametrize(("is_live", "times_ms"), [(True, [800, 900]), (False, [])])
def test_only_a_live_site_gives_up_waiting_for_its_last_frames(is_live, times_ms):
    room = Room()
    room.site.is_live = is_live
    room.run(1)
    assert [sample.time_ns // MS for sample in room.site.advance(60)] == times_ms


def test_only_about_a_window_of_frames_is_held():
    room = Room()
    room.run(20)
    assert all(sum(len(times) for times, _ in own._parts) <= 60 for own in room.site._stations.values())


def test_the_same_times_can_be_streamed_again_after_an_end():
    room = Room()
    for _ in range(2):
        room.now_ms, room.rng = 0, np.random.default_rng(0)
        room.run(1)
        room.samples += room.site.leave(NAMES, 1)
    assert [sample.time_ns // MS for sample in room.samples] == 2 * list(range(0, 1000, 100))


def test_messages_round_trip_and_a_cut_one_is_refused():
    parts = [("küche", Room().frames(0, [1, 2])), ("", Room().frames(1, []))]
    layout = inputs_of().radio.layout
    assert [(n, r.tobytes()) for n, r in wire.unpack(wire.pack(parts), layout)] == [(n, r.tobytes()) for n, r in parts]
    with pytest.raises(InputError, match="cannot be read"):
        wire.unpack(wire.pack(parts[:1])[:-1], layout)
