from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.captures.writers import LEGACY_52, all_frames, esp32_tool_row, nexmon_payload, noise, sample

from csiray.captures import Layout, Options, StreamDecoder, choose_layout, index_capture

SERIAL, INTEL = sample("esp32", count=20), sample("wsr", count=20)
ONE_ANTENNA = Layout(LEGACY_52, [(0, 0)])


@given(st.lists(st.integers(0, len(SERIAL.data)), max_size=30))
def test_serial_text_cut_anywhere_equals_the_file(cuts):
    decoder = StreamDecoder(ONE_ANTENNA, clock="device")
    parts = [decoder.feed(SERIAL.data[start:stop]) for start, stop in pairwise([0, *sorted(cuts), None])]
    whole = all_frames(SERIAL.data)
    for field in ("time_ns", "transmitter", "csi", "rssi"):
        np.testing.assert_array_equal(np.concatenate([getattr(part, field) for part in parts]), getattr(whole, field))


def test_rows_without_a_host_time_get_that_of_their_arrival():
    decoder, row = StreamDecoder(ONE_ANTENNA), esp32_tool_row(noise(0, 64))
    assert len(decoder.feed(row[300:] + row[:100], time_ns=5)) == 0
    assert decoder.feed(row[100:], time_ns=7).time_ns.tolist() == [7]
    assert sum(decoder.rejected.values()) == 1


def test_a_nexmon_frame_comes_with_its_last_packet():
    csi, decoder = noise(0, 3, 2, 64), StreamDecoder(Layout(LEGACY_52, [(0, 0), (1, 0)]))
    packets = [(0, 0), (0, 1), (1, 0), (2, 0), (2, 1)]
    parts = [
        decoder.feed(nexmon_payload(csi[frame, core], sequence=frame, core=core), time_ns=100 + number)
        for number, (frame, core) in enumerate(packets)
    ]
    assert [part.time_ns.tolist() for part in parts] == [[], [100], [], [], [103]]
    assert parts[3].dropped == {"other_layout": 1}
    np.testing.assert_array_equal(np.concatenate([part.csi for part in parts]), csi[[0, 2]][..., LEGACY_52])


@pytest.mark.parametrize("bad", [b"noise", nexmon_payload(noise(0, 64))[:-4]], ids=["foreign", "short"])
def test_a_bad_datagram_is_counted_and_the_stream_goes_on(bad):
    decoder, good = StreamDecoder(ONE_ANTENNA), nexmon_payload(noise(0, 64))
    assert [len(decoder.feed(datagram)) for datagram in (good, bad, good)] == [1, 0, 1]
    assert sum(decoder.rejected.values()) == 1


def test_the_decoder_says_why_nothing_comes():
    decoder = StreamDecoder(ONE_ANTENNA)
    decoder.feed(esp32_tool_row([20] * 64, length=128))
    assert "amplitude or phase" in decoder.refusal


def test_a_named_binary_format_lags_by_one_record():
    layout = choose_layout(index_capture(INTEL.data).links.values())
    decoder = StreamDecoder(layout, Options(format="intel5300"))
    parts = [decoder.feed(INTEL.data[at : at + 100]).csi for at in range(0, len(INTEL.data), 100)]
    np.testing.assert_array_equal(np.concatenate(parts), INTEL.values[:-1])
