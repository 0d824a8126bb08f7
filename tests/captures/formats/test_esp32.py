import base64
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.captures.writers import (
    LEGACY_52,
    MAC,
    TOOL_HEADER,
    all_frames,
    esp32_numbers,
    esp32_tool_row,
    esp_csi_row,
    noise,
    radar_row,
    wifi_6_row,
)

from csiray.captures import choose_layout, index_capture, read
from csiray.errors import InputError

K = np.array(LEGACY_52)
BINS = noise(0, 64)


def test_the_plan_is_chosen_row_by_row():
    short, long = noise(1, 64), noise(2, 192)
    rows = [
        esp32_tool_row(short, length=384),
        esp32_tool_row(short, secondary=1),
        esp32_tool_row(long, secondary=2),
        esp_csi_row(long),
        esp_csi_row(long, secondary=2, bandwidth=1),
    ]
    expected = [short[K % 64], short[K + 32], long[K + 32], long[K % 64], long[K + 32]]
    np.testing.assert_array_equal(all_frames(b"".join(rows)).csi[:, 0], expected)


def test_an_invalid_first_word_is_replaced_by_its_neighbour():
    spiked = np.concatenate([[38 + 120j, 97j], BINS[2:]])
    mended = np.concatenate([BINS[[2, 2]], BINS[2:]])[K % 64]
    data = esp32_tool_row(spiked) + esp_csi_row(spiked, first_word=1) + esp_csi_row(spiked, first_word=0)
    np.testing.assert_array_equal(all_frames(data).csi[:, 0], [mended, mended, spiked[K % 64]])
    np.testing.assert_array_equal(read(data)[0][0], spiked)


@pytest.mark.parametrize(
    ("stored", "field", "edge", "count"),
    [
        (53, 53, 26, 52),
        (57, 57, 26, 52),
        (114, 57, 26, 52),
        (117, 117, 58, 114),
        (128, 128, 58, 114),
        (245, 245, 122, 242),
    ],
)
def test_wifi_6_chips_are_centred(stored, field, edge, count):
    bins = noise(0, stored)
    subcarriers = np.array(choose_layout(index_capture(wifi_6_row(bins)).links.values()).subcarriers)
    assert (len(subcarriers), subcarriers[0], subcarriers[-1]) == (count, -edge, edge)
    np.testing.assert_array_equal(all_frames(wifi_6_row(bins)).csi[0, 0], bins[subcarriers + field // 2])


def test_a_c5_row_that_starts_with_dc_is_in_fft_order():
    bins = np.concatenate([[0], noise(0, 56)])
    np.testing.assert_array_equal(all_frames(wifi_6_row(bins)).csi[0, 0], bins[K % 57])


def test_ht40_without_the_legacy_field():
    bins = noise(0, 128)
    frames = all_frames(esp_csi_row(bins, secondary=1, bandwidth=1))
    np.testing.assert_array_equal(frames.csi[0, 0], bins[np.r_[-58:-1, 2:59]])


def test_radar_lists_as_text_and_as_base64():
    bins = noise(0, 52)
    numbers = esp32_numbers(bins)
    data = radar_row(f'"{numbers}"') + radar_row(base64.b64encode(np.int8(numbers).tobytes()).decode())
    frames = all_frames(data)
    np.testing.assert_array_equal(frames.csi[:, 0], [np.roll(bins, 26)] * 2)
    assert frames.time_ns.tolist() == [1756036474540000000] * 2


@given(st.lists(st.integers(-32767, 32767), min_size=128, max_size=128), st.sampled_from([" ", ",", ", ", ",\r"]))
def test_any_int16_list_parses(numbers, between):
    row = esp_csi_row(BINS).split(b"[")[0] + f'[{between.join(map(str, numbers))}]"\n'.encode()
    assert esp32_numbers(read(row)[0][0]) == numbers


@given(st.datetimes(datetime(1971, 1, 1), datetime(2099, 1, 1)), st.sampled_from(["", "Z", "+05:30", "-0800"]))
def test_dates_equal_the_standard_library(moment, zone):
    text = moment.isoformat() + zone
    elapsed = datetime.fromisoformat(text if zone else text + "Z") - datetime(1970, 1, 1, tzinfo=UTC)
    assert read(esp32_tool_row(BINS, host=text)).times_ns["host"][0] == elapsed // elapsed.resolution * 1000


@pytest.mark.parametrize("host", ["1700000000.123456", "1700000000123.456", "1700000000123456", "1700000000123456000"])
def test_unix_times_in_any_unit_at_either_end(host):
    for row in (esp32_tool_row(BINS, host=host), f"{host},".encode() + esp32_tool_row(BINS)):
        assert read(row).times_ns["host"].tolist() == [1700000000123456000]


def test_a_relative_time_column_must_be_named():
    data = f"{TOOL_HEADER},elapsed\n".encode() + esp32_tool_row(BINS, host=250)
    assert list(read(data).times_ns) == ["device"]
    assert read(data, time="Elapsed", time_unit="ms").times_ns["host"].tolist() == [250_000_000]
    with pytest.raises(InputError, match="no column 'when'"):
        read(data, time="when")


@pytest.mark.parametrize(
    "date", ["03/04/2025 11:54:34.540", "3/4/25 1:54 PM", "24.08.2025 11:54:34", "31 Jan 2024 11:54"]
)
def test_a_date_that_ends_in_its_year_is_refused_by_name(date):
    for data in (esp32_tool_row(BINS, host=date), radar_row(f'"{esp32_numbers(noise(0, 52))}"', stamp=date)):
        with pytest.raises(InputError, match=f"dates like '{date}'"):
            index_capture(data)
        assert list(read(data, time="none").times_ns) == ["device"]
    assert len(read(f"{date},started\n[{date}] ".encode() + esp32_tool_row(BINS))) == 1


def test_a_signed_device_time_continues():
    data = b"".join(esp_csi_row(BINS, time) for time in (2**31 - 10, -(2**31), -(2**31) + 10))
    assert np.diff(read(data).time_ns).tolist() == [10_000, 10_000]


def _table():
    rows = [esp32_tool_row(noise(seed, 64), 1000 * seed, host=1700000000.25 + seed) for seed in range(1, 5)]
    return [line.split(",") for line in [TOOL_HEADER + ",timestamp", *(row.decode().strip() for row in rows)]]


def _joined(table, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in table)


VARIATIONS = {
    "crlf": lambda table: _joined(table, end="\r\n").encode(),
    "cr": lambda table: _joined(table, end="\r").encode(),
    "no last line end": lambda table: _joined(table).strip().encode(),
    "blank lines": lambda table: _joined(table, end="\n\n").encode(),
    "no header": lambda table: _joined(table[1:]).encode(),
    "tabs": lambda table: _joined(table, "\t").encode(),
    "spaces after commas": lambda table: _joined(table, ", ").encode(),
    "decimal commas": lambda table: _joined(table, ";").replace(".", ",").encode(),
    "decimal commas, no header": lambda table: _joined(table[1:], ";").replace(".", ",").encode(),
    "all quoted": lambda table: _joined([[f'"{cell}"' for cell in row] for row in table]).encode(),
    "lower case": lambda table: _joined(table).lower().encode(),
    "upper case": lambda table: _joined(table).upper().encode(),
    "reversed columns": lambda table: _joined([row[::-1] for row in table]).encode(),
    "row numbers": lambda table: _joined([[str(i or ""), *row] for i, row in enumerate(table)]).encode(),
    "own column": lambda table: _joined([[*row[:3], "note", *row[3:]] for row in table]).encode(),
    "no type column": lambda table: _joined([row[1:] for row in table]).encode(),
    "title": lambda table: ("Küche, März\n\n" + _joined(table)).encode("cp1252"),
    "utf-8 mark": lambda table: _joined(table).encode("utf-8-sig"),
    "utf-16": lambda table: _joined(table, end="\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda table: ("\ufeff" + _joined(table)).encode("utf-16-be"),
    "terminal stamps": lambda table: _joined([["[12:00:01.5] " + row[0], *row[1:]] for row in table]).encode(),
    "junk first": lambda table: _joined([['\x1b[0m"a,b,' + row[0], *row[1:]] for row in table[1:]]).encode(),
}


@pytest.mark.parametrize("variation", VARIATIONS)
def test_ordinary_variations_give_the_same_frames(variation):
    frames = all_frames(VARIATIONS[variation](_table()), clock="host")
    np.testing.assert_array_equal(frames.csi[:, 0], [noise(seed, 64)[K % 64] for seed in range(1, 5)])
    assert frames.time_ns.tolist() == [1700000000_250000000 + seed * 10**9 for seed in range(1, 5)]
    assert frames.rssi.tolist() == [-61] * 4


def test_a_header_with_few_columns():
    nulled = np.where((np.arange(64) > 26) & (np.arange(64) < 38) | (np.arange(64) == 0), 0, BINS)
    data = f'time,mac,rssi,data\n1700000000.5,{MAC},-50,"{esp32_numbers(nulled)}"\n'.encode()
    np.testing.assert_array_equal(all_frames(data).csi[0, 0], BINS[K % 64])


def test_bad_rows_are_counted_and_never_padded():
    good = esp32_tool_row(BINS)
    lines = [
        b"rst:0x1 (POWERON_RESET),boot:0x13\nI (312) wifi: rssi: -40\n",
        esp32_tool_row(esp32_numbers(BINS)[:127], length=128),
        good[:200] + good,
        good.replace(b"[", b"[1-"),
        good.replace(b"[", b"[99999"),
        good.replace(b"3C:", b"3:"),
        good.replace(b",-61", b""),
        good.replace(b",-61", b",-61,-61"),
        TOOL_HEADER.encode() + b"\n",
        good.strip() + good,
        good[:300],
    ]
    capture = read(b"".join(lines))
    np.testing.assert_array_equal(capture.csi[:, 0], [BINS] * 3)
    assert capture.rejected == {
        "not_csi": 2,
        "count_mismatch": 1,
        "malformed": 3,
        "bad_field": 2,
        "unknown_columns": 1,
        "truncated": 1,
    }


@pytest.mark.parametrize(
    ("row", "named"),
    [
        (esp32_tool_row([20] * 64, length=128), "amplitude or phase"),
        (esp32_tool_row(([20] * 27 + [0] * 11 + [20] * 26) * 2, length=256), "amplitude or phase"),
        (esp_csi_row(noise(0, 70)), "rows of 140 values"),
        (wifi_6_row(np.arange(53) % 16 + 1j * (np.arange(53) * 4 - 100)), "12-bit"),
        (wifi_6_row(noise(0, 26, peak=2000)), "CSI_FORCE_LLTF"),
        (esp_csi_row(BINS).replace(b",7,", b",7,1,2,3,4,5,6,7,8,9,", 1), "names the columns"),
        (esp_csi_row(BINS).replace(b"-61", b"(61)", 1), "spreadsheet"),
    ],
    ids=range(7),
)
def test_unknown_variants_are_refused_by_name(row, named):
    with pytest.raises(InputError, match=named):
        index_capture(row * 3)
