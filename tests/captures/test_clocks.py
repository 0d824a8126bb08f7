from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.captures.writers import MAC, START_US, all_frames, esp32_tool_row, nexmon_record, noise, pcap_header

from csiray.captures import NO_TIME, blocks, index_capture, read
from csiray.captures.clocks import LOOKAHEAD, WRAP_32_BIT_US, ClockState, follow
from csiray.errors import InputError

BINS = noise(0, 64)


def serial(times_us):
    return b"".join(esp32_tool_row(BINS, time % 2**32) for time in times_us)


def packets(times_us):
    return pcap_header() + b"".join(nexmon_record(BINS, time) for time in times_us)


@given(
    start=st.integers(0, WRAP_32_BIT_US - 1),
    steps=st.lists(st.integers(0, 50 * 10**9), min_size=1, max_size=300),
    cut=st.integers(1, 300),
)
def test_unwrapping_recovers_the_true_time_in_any_two_parts(start, steps, cut):
    true = np.cumsum([start, *steps])
    stored = true % WRAP_32_BIT_US
    first, state = follow(stored[:cut], tuple(stored[cut : cut + LOOKAHEAD]), ClockState(), WRAP_32_BIT_US)
    second, state = follow(stored[cut:], (), state, WRAP_32_BIT_US)
    assert (np.concatenate([first, second]).tolist(), state.reboots) == (true.tolist(), 0)


def test_frames_out_of_order_across_a_wrap_are_sorted():
    times = [2**32 + step * 1000 for step in (-3, -2, 1, -1, 0, 3, 2)]
    assert (read(serial(times)).time_ns // 1000).tolist() == times
    assert (all_frames(serial(times)).time_ns // 1000).tolist() == sorted(times)


def test_equal_times_keep_their_order():
    values, times = noise(1, 40, 64), [5, 3] * 20
    data = pcap_header() + b"".join(map(nexmon_record, values, times))
    np.testing.assert_array_equal(all_frames(data).csi[:, 0, 26], [*values[1::2, 1], *values[::2, 1]])


def test_time_continues_across_a_reboot():
    before, after = range(90_000_000, 90_500_000, 100_000), range(2_000_000, 2_500_000, 100_000)
    data = serial([*before, *after])
    assert index_capture(data).reboots == 1
    assert (np.diff(read(data).time_ns) // 1000).tolist() == [100_000] * 4 + [2_000_000] + [100_000] * 4


@pytest.mark.parametrize(("write", "start"), [(serial, 500_000_000), (packets, START_US)])
@given(place=st.integers(0, 19), jump_s=st.sampled_from([-400, 100, 3000]), block=st.integers(600, 5000))
def test_a_wild_time_moves_nothing_else(write, start, place, jump_s, block):
    times = [start + 10_000 * number for number in range(20)]
    data = write([time + jump_s * 10**6 * (number == place) for number, time in enumerate(times)])
    del times[place]
    with patch.object(blocks, "BLOCK_BYTES", block):
        index, frames = index_capture(data), all_frames(data)
    assert (index.rejected, index.reboots) == ({"bad_timestamp": 1}, 0)
    assert list(index.links[MAC].span_ns.values()) == [(times[0] * 1000, times[-1] * 1000)]
    assert (frames.time_ns // 1000).tolist() == times


def test_an_outage_is_not_wild():
    times = [START_US + step for step in (0, 10, 20, 10**9, 2 * 10**9, 2 * 10**9 + 10)]
    assert (read(packets(times)).time_ns // 1000).tolist() == times


def test_a_record_stays_on_the_clock_that_is_sound():
    device = [50_000_000, 50_010_000, 5_002_000, 50_030_000]
    data = b"".join(esp32_tool_row(BINS, time, host=1700000000 + row) for row, time in enumerate(device))
    assert read(data).times_ns["device"][2] == NO_TIME
    assert (len(all_frames(data, clock="host")), len(all_frames(data, clock="device"))) == (4, 3)


def test_a_missing_clock_is_named():
    with pytest.raises(InputError, match=r"no host clock\. Use the device clock"):
        all_frames(serial([1, 2]), clock="host")
