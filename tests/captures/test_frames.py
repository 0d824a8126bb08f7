import json
import pickle
import tracemalloc
from dataclasses import asdict

import numpy as np
import pytest
from pydantic import TypeAdapter
from tests.captures.writers import (
    MAC,
    OTHER_MAC,
    START_US,
    all_frames,
    intel_record,
    nexmon_record,
    noise,
    pcap_header,
    wsr_extension,
)

from csiray.captures import Layout, blocks, choose_layout, index_capture, mac_name, mac_number, read_frames
from csiray.captures.source import Source
from csiray.errors import InputError


def layout_for(*senders):
    """Each sender is a MAC, a number of transmit antennas and a number of frames."""
    records = [
        intel_record(noise(0, 3, streams, 30), extension=wsr_extension(START_US, mac)) * count
        for mac, streams, count in senders
    ]
    return choose_layout(index_capture(b"".join(records)).links.values())


@pytest.mark.parametrize(
    ("senders", "antennas"),
    [
        ([(MAC, 2, 95), (MAC, 1, 5)], 6),
        ([(MAC, 2, 70), (MAC, 1, 30)], 3),
        ([(MAC, 2, 200), (OTHER_MAC, 1, 10)], 3),
        ([(MAC, 2, 200), (OTHER_MAC, 1, 1)], 6),
    ],
    ids=["rare shape", "common shape", "slow station", "passer-by"],
)
def test_the_layout_suits_the_bulk_of_every_station(senders, antennas):
    assert len(layout_for(*senders).antennas) == antennas


def test_a_layout_survives_json():
    layout = layout_for((MAC, 2, 1))
    text = json.dumps(asdict(layout))
    assert Layout(**json.loads(text)) == TypeAdapter(Layout).validate_json(text) == layout
    with pytest.raises(InputError, match="no frames"):
        choose_layout([])


def test_frames_that_are_zero_or_of_another_width_are_dropped_and_counted():
    good, only_nulls = noise(0, 3, 64), np.where(np.arange(64) == 32, 9000, 0j)
    good[1, -26] = 0
    rows = [good[0], only_nulls, good[1], noise(1, 256), good[2]]
    frames = all_frames(pcap_header() + b"".join(map(nexmon_record, rows, range(5))))
    np.testing.assert_array_equal(frames.csi[:, 0, 0], good[:, -26])
    assert (frames.time_ns.tolist(), frames.dropped) == ([0, 2000, 4000], {"all_zero": 1, "other_layout": 1})


@pytest.fixture
def long_capture(tmp_path):
    """33 MB, at 1000 frames a second."""
    records = np.tile(np.frombuffer(nexmon_record(noise(0, 256)), "<u4"), (30_000, 1))
    records[:, 0], records[:, 1] = np.divmod(np.arange(30_000) * 1000, 10**6)
    (path := tmp_path / "long.pcap").write_bytes(pcap_header() + records.tobytes())
    return path


def test_the_index_is_small_and_a_range_reads_only_its_blocks(long_capture, monkeypatch):
    index_capture(long_capture)
    tracemalloc.start()
    index = index_capture(long_capture)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < long_capture.stat().st_size / 2
    assert len(pickle.dumps(index)) < 10_000

    sizes, original = [], Source.read
    monkeypatch.setattr(Source, "read", lambda self, at, size: sizes.append(size) or original(self, at, size))
    layout = choose_layout(index.links.values())
    frames = read_frames(index, layout, clock="host", start_ns=10 * 10**9, stop_ns=11 * 10**9)
    assert frames.time_ns.tolist() == list(range(10 * 10**9, 11 * 10**9, 10**6))
    assert 0 < sum(sizes) <= 2 * blocks.BLOCK_BYTES
    assert read_frames(index, layout, clock="host", start_ns=10**12).csi.shape == (0, 1, 208)


def test_a_file_may_grow_after_indexing_but_not_shrink(tmp_path):
    record = nexmon_record(noise(0, 64))
    (path := tmp_path / "live.pcap").write_bytes(pcap_header() + record * 5)
    index = index_capture(path)
    layout = choose_layout(index.links.values())
    path.write_bytes(pcap_header() + record * 9)
    assert len(read_frames(index, layout, clock="host")) == 5
    path.write_bytes(pcap_header() + record * 2)
    with pytest.raises(InputError, match=r"live\.pcap: has changed"):
        read_frames(index, layout, clock="host")


def test_mac_addresses():
    assert mac_name(mac_number("3C-71-BF-6D-2A-78")) == mac_name(np.uint64(0x3C71BF6D2A78)) == MAC
    with pytest.raises(InputError, match="'kitchen' is no MAC"):
        mac_number("kitchen")
