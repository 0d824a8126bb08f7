import bz2
import gzip
import io
import lzma
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from tests.captures.writers import all_frames, sample

from csiray.captures import Options, choose_layout, index_capture, read, read_frames, unpack
from csiray.errors import InputError

COMPRESSORS = {
    "gzip": gzip.compress,
    "bz2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}
WRITTEN = sample("esp32", count=600)


@pytest.mark.parametrize("codec", COMPRESSORS)
def test_compressed_captures_whole_and_cut(codec, tmp_path):
    packed = COMPRESSORS[codec](WRITTEN.data)
    (path := tmp_path / "capture").write_bytes(packed)
    for source in (path, packed, COMPRESSORS[codec](WRITTEN.data.decode().encode("utf-16"))):
        np.testing.assert_array_equal(read(source).csi, WRITTEN.values)
    cut = read(packed[:-2000])
    assert 100 < len(cut) < 600
    np.testing.assert_array_equal(cut.csi, WRITTEN.values[: len(cut)])


def test_a_corrupt_archive_is_refused():
    packed = gzip.compress(WRITTEN.data)
    with pytest.raises(InputError, match="upload 7: cannot be decompressed"):
        read(packed[:5000] + bytes(50) + packed[5050:], name="upload 7")


def test_a_large_archive_is_unpacked_once_to_a_private_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(unpack, "SMALL_BYTES", 1000)
    calls, original = [], unpack.plain_chunks
    monkeypatch.setattr(unpack, "plain_chunks", lambda file: calls.append(1) or original(file))
    (path := tmp_path / "capture.gz").write_bytes(gzip.compress(WRITTEN.data))
    index = index_capture(path)
    layout = choose_layout(index.links.values())
    assert [len(read_frames(index, layout, clock="device")) for _ in range(3)] == [600] * 3
    (folder,) = tmp_path.glob("csiray-*")
    assert (len(calls), folder.stat().st_mode & 0o777) == (1, 0o700)

    next(folder.iterdir()).unlink()
    assert len(read_frames(index, layout, clock="device")) == 600
    path.write_bytes(gzip.compress(sample("esp32", count=9).data))
    assert len(read(path)) == 9


def test_an_upload_cannot_unpack_without_end(monkeypatch):
    monkeypatch.setattr(unpack, "UPLOAD_BYTES", 1 << 20)
    with pytest.raises(InputError, match="more than 1 MiB"):
        read(gzip.compress(bytes(5 << 20)))


def _archives():
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("capture.csv", WRITTEN.data)
    return zipped.getvalue(), tarfile.TarInfo("capture.csv").tobuf() + WRITTEN.data


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"Dear diary,\nnothing happened, again.\n", "is no CSI capture"),
        (np.random.default_rng(0).bytes(300_000), "is no CSI capture"),
        (bytes(5000), "is no CSI capture"),
        (_archives()[0], "is a zip archive"),
        (_archives()[1], "is a tar archive"),
    ],
    ids=range(6),
)
def test_what_is_no_capture_is_named(content, cause, tmp_path):
    (path := tmp_path / "thing.dat").write_bytes(content)
    with pytest.raises(InputError, match=rf"thing\.dat: {cause}"):
        index_capture(path)


def test_bad_paths_and_options(tmp_path):
    for source, settings, cause in [
        (tmp_path / "absent", {}, "no such file"),
        (tmp_path, {}, "cannot be read"),
        (WRITTEN.data, {"format": "esp"}, "format 'esp' is unknown"),
        (WRITTEN.data, {"format": "no_such_module:READER"}, "cannot be imported"),
        (WRITTEN.data, {"format": "math:pi"}, "is a float"),
        (WRITTEN.data, {"frame_types": ["beacon"]}, "'beacon' is unknown"),
        (WRITTEN.data, {"time_unit": "h"}, "'h' is unknown"),
        (WRITTEN.data, {"rate_hz": 0}, "no rate"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(source, **settings)


def test_the_example_reader_works_across_blocks(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    rows = np.zeros(20_000, [("time_us", "<u8"), ("mac", "<u8"), ("pairs", "<i2", (64, 2))])
    rows["time_us"], rows["pairs"] = np.arange(len(rows)), np.random.default_rng(0).integers(1, 99, (len(rows), 64, 2))
    frames = all_frames(rows.tobytes(), Options(format="my_radio:READER"))
    np.testing.assert_array_equal(frames.csi[:, 0], rows["pairs"][:, np.r_[-26:0, 1:27]] @ [1, 1j])
    assert frames.time_ns[-1] == 19_999_000
