import gzip
import io

import h5py
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy.io import savemat
from tests.captures.writers import all_frames, noise

from csiray.captures import Options, index_capture, read, read_array
from csiray.errors import InputError

CSI = noise(0, 7, 3, 5)
AMPLITUDE = CSI.real[:, 0] / 4


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def as_parquet(**columns):
    return saved(lambda file: parquet.write_table(pa.table(columns), file))


def as_matlab_7_3(path, array):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["csi"] = np.rec.fromarrays([array.real.T, array.imag.T], names="real,imag")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    return path


def as_text(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


def test_array_files_by_content(tmp_path):
    for source in (
        saved(np.save, CSI),
        gzip.compress(saved(np.save, np.asfortranarray(CSI))),
        saved(np.savez_compressed, csi=CSI, rate=100, notes=np.array([{}])),
        saved(savemat, {"csi": CSI, "time": np.arange(7), "label": "walk"}),
        as_matlab_7_3(tmp_path / "data", CSI),
    ):
        np.testing.assert_array_equal(read_array(source), CSI)
    np.testing.assert_array_equal(read_array(as_parquet(id=range(7), csi=CSI.real.tolist())), CSI.real)


@pytest.mark.parametrize(
    "text",
    [
        as_text(AMPLITUDE),
        as_text(AMPLITUDE, " "),
        as_text(AMPLITUDE, ", ", "\r\n"),
        as_text(AMPLITUDE, ",", ",\n"),
        as_text(AMPLITUDE, "\t") + "\t\t\t\t\n",
        as_text(AMPLITUDE, ";").replace(".", ","),
        "\ufeff" + as_text(["abcde", *AMPLITUDE]),
        "Run 3, kitchen\n\n" + as_text(["abcde", *AMPLITUDE]),
        as_text([range(5), *AMPLITUDE]),
        as_text([["", *range(5)], *([number, *row] for number, row in enumerate(AMPLITUDE))]),
    ],
    ids=range(10),
)
def test_text_tables(text):
    np.testing.assert_array_equal(read_array(text.encode()), AMPLITUDE)


def test_columns_by_name_pattern_and_position():
    table = b"t,amp_0,amp_1,phase_0\n0.5,1,2,3\n0.6,4,5,6\n"
    assert read_array(table, "AMP_*").tolist() == read_array(table, "1:3").tolist() == [[1, 2], [4, 5]]
    assert read_array(table, "Phase_0").tolist() == [3, 6]


@pytest.mark.parametrize(
    ("source", "variable", "cause"),
    [
        (saved(np.save, np.array([{}])), None, "plain numbers"),
        (saved(np.savez, a=CSI, b=CSI), None, r"several arrays. It holds a \(7, 3, 5\), b"),
        (saved(np.savez, a=CSI), "csi", "no variable 'csi'"),
        (saved(savemat, {"cells": {"a": 1}}), "cells", "not a plain array"),
        (saved(savemat, {"csi": CSI})[:300], None, "plain numbers"),
        (b"1,2,3\n4,5\n6,7,8\n", None, "Expected 3 columns"),
        (b"1,2,3\n4,x,6\n", None, "'1' is not a plain array"),
        (b"hello", None, "no array or table"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_is_named(source, variable, cause):
    with pytest.raises(InputError, match=cause):
        read_array(source, variable)


def test_axes_and_rate():
    stored = np.stack([CSI.real, CSI.imag]).transpose(3, 0, 2, 1)
    options = Options(axes=("subcarrier", "complex", "antenna", "time"), rate_hz=50)
    frames = all_frames(saved(np.save, stored), options, clock="device")
    np.testing.assert_array_equal(frames.csi, CSI)
    assert frames.time_ns.tolist() == list(range(0, 140_000_000, 20_000_000))
    with pytest.raises(InputError, match="Set `axes`"):
        read(saved(np.save, stored))


@pytest.mark.parametrize(
    ("times", "unit"),
    [
        (1_700_000_000 + np.arange(7) / 4, None),
        (1_700_000_000_000 + np.arange(7) * 250, None),
        (1_700_000_000_000 + np.arange(7) * 250, "ms"),
        (np.datetime64("2023-11-14T22:13:20") + np.arange(7) * np.timedelta64(250, "ms"), None),
    ],
    ids=range(4),
)
def test_time_columns(times, unit):
    text = as_text([time, *row] for time, row in zip(times, AMPLITUDE, strict=True)).encode()
    for source, column in ((text, 0), (as_parquet(when=times, csi=AMPLITUDE.tolist()), "when")):
        frames = all_frames(source, Options(time=column, time_unit=unit), clock="host")
        np.testing.assert_array_equal(frames.csi[:, 0], AMPLITUDE)
        assert frames.time_ns.tolist() == [1_700_000_000 * 10**9 + step * 250_000_000 for step in range(7)]


def test_unclear_times_are_never_guessed():
    with pytest.raises(InputError, match="Set `time_unit`"):
        read(saved(np.savez, csi=CSI, time=np.arange(7)))
    with pytest.raises(InputError, match="3 values in 'time' for 7 frames"):
        read(saved(np.savez, csi=CSI, time=np.arange(3) / 2))
    with pytest.raises(InputError, match="Give `time` or `rate_hz`"):
        all_frames(saved(np.save, CSI), clock="host")


def test_rows_with_holes_are_counted():
    index = index_capture(b"time,a,b,c\n0.1,1,2,3\n0.2,4,,6\n,7,8,9\n0.4,1,2,3\n")
    assert (index.records, index.rejected) == (2, {"not_finite": 1, "bad_timestamp": 1})


def test_numbered_columns_are_taken_in_the_order_of_their_numbers():
    numbers = sorted(range(12), key=str)
    rows = [
        ["time", *(f"amp_{k}" for k in numbers)],
        *([f"{time}.5", *(f"{k}.5" for k in numbers)] for time in range(3)),
    ]
    data = "".join(",".join(row) + "\n" for row in rows).encode()
    for variable in (None, "amp_*"):
        np.testing.assert_array_equal(read(data, variable=variable)[0][0], np.arange(12) + 0.5)
    np.testing.assert_array_equal(read(data, variable="1:")[0][0], np.add(numbers, 0.5))


def test_levels_that_are_not_numbers_are_named():
    with pytest.raises(InputError, match="'rssi' holds"):
        read(b"time,rssi,a,b,c\n0.5,(61),1,2,3\n1.5,(62),1,2,3\n")
