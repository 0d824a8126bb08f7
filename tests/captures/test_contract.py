"""What every reader in the table must do."""

import contextlib
import pickle
import tracemalloc
from collections import Counter
from functools import cache
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.captures import writers
from tests.captures.writers import KINDS, MAC, RECORD_KINDS, all_frames

from csiray.captures import Options, blocks, choose_layout, index_capture, mac_name, read, read_frames
from csiray.captures.formats import READERS
from csiray.captures.inspection import describe, render
from csiray.errors import InputError

sample = cache(writers.sample)
block_sizes = st.integers(100, 9000)


def blocks_of(size):
    return patch.object(blocks, "BLOCK_BYTES", size)


def test_every_reader_has_a_sample():
    assert {sample(kind).format for kind in KINDS} == set(READERS)


@pytest.mark.parametrize("kind", KINDS)
def test_reads_back_what_was_written(kind, tmp_path):
    written = sample(kind)
    (path := tmp_path / "no_telling_suffix").write_bytes(written.data)
    for source in (path, f"file://{path}", written.data):
        capture = read(source)
        assert (capture.format, capture.rejected, capture.reboots) == (written.format, {}, 0)
        np.testing.assert_array_equal(capture.csi, written.values)
        assert [mac_name(number) for number in capture.transmitter] == written.macs
        for time_ns in capture.times_ns.values():
            assert ((time_ns - time_ns[0]) / 1000).tolist() == written.times_us


@pytest.mark.parametrize("kind", KINDS)
def test_no_other_reader_claims_a_sample(kind):
    written = sample(kind)
    claims = {name for name, reader in READERS.items() if reader.recognise(written.data)}
    assert claims - ({"table"} if kind == "esp32" else set()) == {written.format}


@pytest.mark.parametrize("kind", KINDS)
@given(block=block_sizes, cuts=st.lists(st.integers(0, 59), max_size=4))
def test_ranges_of_small_blocks_equal_the_whole(kind, block, cuts):
    written = sample(kind)
    whole = all_frames(written.data)
    with blocks_of(block):
        index = pickle.loads(pickle.dumps(index_capture(written.data)))
    assert {name: link.frames for name, link in index.links.items()} == Counter(written.macs)
    layout, clock = choose_layout(index.links.values()), index.clocks[0]
    edges = [None, *whole.time_ns[sorted(cuts)], None]
    parts = [read_frames(index, layout, clock=clock, start_ns=a, stop_ns=b) for a, b in pairwise(edges)]
    assert len(whole) == len(written.values)
    for field in ("time_ns", "transmitter", "csi", "rssi"):
        np.testing.assert_array_equal(np.concatenate([getattr(part, field) for part in parts]), getattr(whole, field))


@pytest.mark.parametrize("kind", KINDS)
def test_transmitters_can_be_chosen(kind):
    written = sample(kind)
    chosen = all_frames(written.data, transmitters=[MAC.upper(), "02:00:00:00:00:01"])
    np.testing.assert_array_equal(chosen.csi, all_frames(written.data).csi[np.array(written.macs) == MAC])
    assert chosen.csi.flags.c_contiguous
    assert len(all_frames(written.data, transmitters=[])) == 0


@pytest.mark.parametrize("kind", RECORD_KINDS)
@given(whole=st.integers(3, 59), share=st.floats(0, 0.99))
def test_a_cut_file_gives_its_whole_records_and_no_more(kind, whole, share):
    written = sample(kind)
    rest = written.records[whole][: int(share * len(written.records[whole]))]
    capture = read(written.header + b"".join(written.records[:whole]) + rest)
    np.testing.assert_array_equal(capture.csi, written.values[:whole])
    assert sum(capture.rejected.values()) <= 1


@st.composite
def damage(draw):
    """How many bytes go, and what comes in their place."""
    size, rng = draw(st.integers(1, 1500)), np.random.default_rng(draw(st.integers(0, 999)))
    filling = draw(st.sampled_from([bytes(size), b"\xff" * size, rng.bytes(size)]))
    return draw(st.sampled_from([(size, filling), (size, b""), (0, filling)]))


@pytest.mark.parametrize("kind", RECORD_KINDS)
@given(place=st.floats(0.1, 0.95), damage=damage(), block=block_sizes)
def test_records_clear_of_damage_survive_with_their_times(kind, place, damage, block):
    written, (removed, inserted) = sample(kind), damage
    at = int(place * len(written.data))
    data = written.data[:at] + inserted + written.data[at + removed :]
    capture = read(data)
    found = {capture[i].tobytes(): i for i in range(len(capture))}
    edges = np.cumsum([len(written.header), *map(len, written.records)])
    for number, (start, stop) in enumerate(pairwise(edges)):
        if stop < at or start > at + removed:
            position = found[written.values[number].astype(np.complex64).tobytes()]
            assert capture.time_ns[position] - capture.time_ns[0] == written.times_us[number] * 1000
    with blocks_of(block):
        np.testing.assert_array_equal(read(data).values, capture.values)


@pytest.mark.parametrize("kind", KINDS)
def test_fuzzed_bytes_give_a_result_or_an_input_error(kind):
    written, rng = writers.sample(kind, count=12), np.random.default_rng(1)
    all_frames(written.data)
    readable = 0
    tracemalloc.start()
    for trial in range(100):
        data = np.frombuffer(written.data, np.uint8).copy()
        # Headers matter most, so many of the changes go near the start of a record.
        starts = np.cumsum([0, len(written.header), *map(len, written.records)])
        places = (rng.choice(starts, 40) + rng.geometric(1 / 50, 40)) % len(data)
        changes = rng.integers(1, 40) if trial % 2 else 1
        data[places[:changes]] = rng.choice([0, 1, 127, 255, *b'\n\r",[]-9', *rng.bytes(8)], changes)
        data = data[: rng.integers(len(data))] if trial % 5 == 0 else data
        options = Options(format=written.format if trial % 3 else None)
        with contextlib.suppress(InputError):
            description = describe(data.tobytes(), options)
            assert description["records"] == len(read(data.tobytes(), options).csi)
            assert render(description)
            assert np.isfinite(all_frames(data.tobytes(), options).csi).all()
            readable += 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 << 20
    # One bad checksum or cell refuses a whole array, so hardly any change leaves it readable.
    assert readable >= (10 if kind in RECORD_KINDS else 1)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("filling", [b"\0", b"\xff", b"\xbb", b"[", b"1 ", b",", b"CSI_DATA,", b"\r", b"[1"])
def test_monotonous_bytes_hold_no_records(name, filling):
    try:
        records = len(read(filling * 30_000, format=name))
    except InputError:
        records = 0
    assert records == 0
