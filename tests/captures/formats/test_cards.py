"""The formats of Intel and Atheros cards."""

import numpy as np
import pytest
from tests.captures.writers import (
    MAC,
    START_US,
    all_frames,
    atheros_record,
    feitcsi_record,
    intel_frame_record,
    intel_record,
    noise,
)

from csiray.captures import Options, choose_layout, index_capture, read
from csiray.errors import InputError


def subcarriers(data):
    return choose_layout(index_capture(data).links.values()).subcarriers


def test_intel_chains_are_put_in_antenna_order_frame_by_frame():
    csi = noise(0, 3, 2, 30, peak=127)
    data = b"".join(intel_record(csi[list(order)], order=order) for order in [(0, 1, 2), (2, 0, 1), (1, 0, 2)])
    np.testing.assert_array_equal(all_frames(data).csi, [csi.reshape(6, 30)] * 3)


def test_two_intel_antennas_keep_their_places_whichever_is_stronger():
    csi = noise(0, 3, 1, 30)
    data = b"".join(intel_record(csi[list(order[:2])], order=order) for order in [(0, 2, 1), (2, 0, 1)])
    np.testing.assert_array_equal(all_frames(data).csi, [csi[[0, 2], 0]] * 2)
    lone = b"".join(intel_record(csi[:1], order=order) for order in [(0, 2, 1), (2, 0, 1)])
    np.testing.assert_array_equal(all_frames(lone).csi, [csi[0]] * 2)


def test_intel_antenna_counts_may_change():
    csi = noise(0, 3, 3, 30)
    data = b"".join(intel_record(csi[:, :streams]) for streams in (1, 2, 3))
    capture = read(data)
    assert [capture[i].shape for i in range(3)] == [(3, 30), (6, 30), (9, 30)]
    assert (capture.stations, capture.rssi[0]) == ({"": 3}, 40 - 44 - 30)
    np.testing.assert_array_equal(capture.csi[0], np.pad(csi[:, 0], [(0, 6), (0, 0)]))
    np.testing.assert_array_equal(all_frames(data, transmitters=[""]).csi, [csi[:, 0]] * 3)


def test_intel_subcarriers_follow_the_width():
    assert subcarriers(intel_record(noise(0, 1, 1, 30)))[12:18] == (-4, -2, -1, 1, 3, 5)
    assert subcarriers(intel_record(noise(0, 1, 1, 30), wide=True)) == tuple(range(-58, 59, 4))


def test_intel_frame_records_give_the_frame_type():
    record = intel_record(noise(0, 3, 1, 30))
    data = intel_frame_record(frame_control=0x80) + record + intel_frame_record() + record
    assert read(data, Options(frame_types=("data",))).stations == {MAC: 1}


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("shape", [(1, 1, 114), (2, 3, 56), (3, 3, 114)])
def test_atheros_in_either_byte_order(order, shape):
    csi = noise(0, *shape, peak=511)
    frames = all_frames(atheros_record(csi, 1234, order=order))
    np.testing.assert_array_equal(frames.csi[0], csi.reshape(-1, shape[2]))
    assert (frames.time_ns[0], frames.rssi[0]) == (1_234_000, -45)


@pytest.mark.parametrize(("mark", "order"), [(b"\x00", "<"), (b"\xff", ">")])
def test_an_atheros_byte_order_mark_is_no_damage_and_rssi_is_signed(mark, order):
    capture = read(mark + b"".join(atheros_record(noise(0, 2, 2, 56), order=order, rssi=rssi) for rssi in (-2, -128)))
    assert capture.rejected == {}
    np.testing.assert_array_equal(capture.rssi, [-97, np.nan])


@pytest.mark.parametrize(
    ("bins", "modulation", "used", "edge"),
    [
        (52, 1, 48, 26),
        (114, 2, 108, 58),
        (242, 3, 234, 122),
        (484, 4, 468, 244),
        (996, 4, 980, 500),
        (1992, 4, 1960, 1012),
    ],
)
def test_feitcsi_plans_leave_out_pilots(bins, modulation, used, edge):
    found = subcarriers(feitcsi_record(noise(0, 1, 1, bins), modulation=modulation))
    assert (len(found), found[-1]) == (used, edge)


@pytest.mark.parametrize(("bins", "filler"), [(484, 14), (1992, 28)])
def test_feitcsi_filler_is_skipped(bins, filler):
    csi = noise(0, 2, 1, bins)
    raw = np.insert(csi, [bins // 2] * filler, 9999, axis=2)
    frames = all_frames(feitcsi_record(csi, host_us=START_US) + feitcsi_record(raw, host_us=START_US + 1))
    np.testing.assert_array_equal(frames.csi[0], frames.csi[1])
    assert frames.time_ns[1] == (START_US + 1) * 1000


@pytest.mark.parametrize(
    ("record", "named"),
    [
        (intel_record(noise(0, 3, 1, 30), extension=bytes(8)), "Intel 5300 records with extra fields"),
        (feitcsi_record(noise(0, 2, 1, 100)), "FeitCSI records whose number of subcarriers"),
    ],
    ids=range(2),
)
def test_unknown_variants_are_refused_by_name(record, named):
    with pytest.raises(InputError, match=named):
        read(record * 3)
