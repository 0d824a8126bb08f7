"""ESP32 serial text from ESP32-CSI-Tool, esp-csi and esp-radar: what a row's list of numbers means."""

import re
from functools import cache
from typing import Any

import numpy as np

from csiray.captures import plans, values
from csiray.captures.clocks import WRAP_32_BIT_US
from csiray.captures.formats import esp32_rows as rows
from csiray.captures.formats.esp32_columns import NO_HOST_TIME, dialects, parse_header
from csiray.captures.formats.text import COMMA, CR, INVALID, LF
from csiray.captures.options import NS_PER_UNIT, Options
from csiray.captures.records import NO_MAC, NO_TIME, Reader, Scan, Shape, as_data, new_records, shapes_of
from csiray.errors import InputError

_LONGEST_LINE_BYTES = 1 << 16
_MARKER = re.compile(rb'csi_data"? *[,;\t|]')
_BOOT_MESSAGE = re.compile(rb"rst:0x[0-9a-f]+ \(|ESP-ROM:|ESP-IDF v?\d")
# A whole cell such as 3/4/25 1:54 PM or 31 Jan 2024 11:54:34.540.
_YEAR_LAST = re.compile(
    rb'(?:^|[,;\t|])[" ]*((?:(?:\d\d?|[A-Za-z]{3,9}),?[ ./-]){2}\d{2,4},? \d\d?:[\d:.]+(?: [AP]M)?)[" ]*(?:[,;\t|]|$)'
)
_LAST_ROWS_BYTES = 1 << 12

# The orders that bins come in. A shape's key is (order, invalid first word, number of values).
_FFT, _CENTRED, _HT40_ONLY, _PACKED_FFT, _PACKED_CENTRED, _WIFI_6, _WIFI_6_FFT = range(7)
# Values in a row. Classic chips begin with the legacy training field, and further fields follow it.
_CLASSIC_COUNTS = (128, 256, 376, 380, 384, 612)
_PACKED_COUNT = 104
# The C5 prints 26 pairs when it is forced to the legacy field, and does not say which subcarriers they are.
_FORCED_LEGACY_COUNT = 52
# WiFi 6 chips give one training field, twice with STBC. By the number of values: its bins and subcarriers.
_WIFI_6_FIELDS = {
    106: (53, plans.LEGACY[20]),
    114: (57, plans.OCCUPIED[20]),
    228: (57, plans.OCCUPIED[20]),
    234: (117, plans.OCCUPIED[40]),
    468: (117, plans.OCCUPIED[40]),
    490: (245, plans.OCCUPIED_HE[20]),
    128: (64, plans.LEGACY[20]),
    256: (128, plans.OCCUPIED[40]),
    512: (256, plans.OCCUPIED_HE[20]),
}

_REFUSALS = {
    "amplitude_or_phase_only": (
        "comes from ESP32-CSI-Tool compiled to print amplitude or phase, and does not say which. "
        "Record raw CSI, or save the values as a table and read that."
    ),
    "packed_12_bit": "has ESP32-C5 rows of raw 12-bit words. Record HT or HE frames instead.",
    "forced_legacy": ("has ESP32-C5 rows of 26 unnamed subcarriers. Build the firmware with CSI_FORCE_LLTF set to 0."),
    "unsupported_length": (
        "has ESP32 rows of {} values, a length whose subcarrier order is not known. "
        "Save the values as a table and read that."
    ),
    "bad_field": (
        "has ESP32 rows whose MAC, RSSI, time or length is not as the firmware prints it, as after "
        "a spreadsheet reformatted them. Use the original file, or save numbers as plain digits."
    ),
    "unknown_columns": (
        "has ESP32 rows whose columns match no known firmware. Add a first line that names the columns, "
        "such as type,mac,rssi,secondary_channel,local_timestamp,len,data."
    ),
}


@cache
def _shape(key: int) -> Shape:
    order, invalid_first_word, count = key & 7, key >> 3 & 1, key >> 4
    preferred = None
    if order in (_WIFI_6, _WIFI_6_FFT):
        bins, subcarriers = _WIFI_6_FIELDS[count]
        bin_of = (plans.centred_order if order == _WIFI_6 else plans.fft_order)(subcarriers, bins)
        preferred = plans.LEGACY[20] if bins <= 64 else None
    elif order == _HT40_ONLY:
        bin_of = plans.fft_order(plans.OCCUPIED[40], 128)
    elif order == _PACKED_FFT:
        bin_of = plans.packed_order(sorted(plans.LEGACY[20], key=lambda k: k % 64))
    elif order == _PACKED_CENTRED:
        bin_of = plans.packed_order(plans.LEGACY[20])
    else:
        bin_of = (plans.fft_order if order == _FFT else plans.centred_order)(plans.LEGACY[20], 64)
    if invalid_first_word:
        # Bins 0 and 1 are not CSI. Their neighbour stands in, so that every row has the same subcarriers.
        # Where nulls were removed, only bin 1 is left, in first place.
        bin_of = {k: max(position, 1 if order == _PACKED_FFT else 2) for k, position in bin_of.items()}
    return Shape(values.int16_swapped, count // 2, bin_of, preferred=preferred)


def _whole_lines(data: np.ndarray, final: bool) -> int:
    if final:
        return len(data)
    tail = data[-_LONGEST_LINE_BYTES:].tobytes()
    # A CR may also stand inside a list, so it ends a line only in text that has no LF.
    end = tail.rfind(LF) + 1 or (tail.rfind(CR) + 1 if len(tail) == _LONGEST_LINE_BYTES else 0)
    if end == 0:
        return len(data) if len(tail) == _LONGEST_LINE_BYTES else 0
    return len(data) - len(tail) + end


def _parse(data: np.ndarray, state: Any, options: Options) -> tuple[np.ndarray, np.ndarray, np.ndarray, Any]:
    """The rows, all their numbers, the line counters, and the header and separator now in force."""
    header, separator = state or (None, COMMA)
    table = np.empty((len(data) // rows.SHORTEST_LIST + 1, rows.WIDTH), np.int64)
    numbers = np.empty(len(data) + 1, np.int16)
    counters = np.zeros(rows.COUNTERS, np.int64)
    counters[rows.SEPARATOR] = separator
    unit_ns = 0 if options.time is None else NS_PER_UNIT.get(options.time_unit or "", 0)
    at = 0
    while at < len(data):
        line, at = rows.parse(data, at, dialects(header, options.time), unit_ns, table, numbers, counters)
        if found := parse_header(data[line:at].tobytes()):
            header, counters[rows.SEPARATOR] = found
        elif line < at:
            counters[rows.NOT_CSI] += 1
    state = header, int(counters[rows.SEPARATOR])
    return table[: counters[rows.ROWS]], numbers[: counters[rows.VALUES]], counters, state


def _lists(table: np.ndarray, numbers: np.ndarray, chosen: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return numbers[table[chosen, rows.FIRST_VALUE, None] + columns]


def _faults(table: np.ndarray, numbers: np.ndarray, wifi_6: np.ndarray) -> dict[str, np.ndarray]:
    """For each reason to reject a row, the rows that it applies to. The first reason counts."""
    count = table[:, rows.COUNT]
    length = np.where(table[:, rows.LENGTH] == INVALID, count, table[:, rows.LENGTH])
    # Only ESP32-CSI-Tool, which has no first_word column, prints less than `len` says.
    shortened = (table[:, rows.FIRST_WORD] == INVALID) & np.isin(length, _CLASSIC_COUNTS)
    halved = shortened & ((count == 64) | (2 * count == length))
    # 128 of 256 values are either the first field's pairs or both fields' amplitudes. The nulls tell which.
    if (unclear := halved & (count == 128)).any():
        fft = table[unclear, rows.SECONDARY] <= 0
        nulls = _lists(table, numbers, unclear, np.where(fft[:, None], np.arange(28, 36), np.arange(60, 68)))
        halved[unclear] = ~nulls.any(axis=1) & _lists(table, numbers, unclear, np.arange(40, 50)).any(axis=1)
    words = wifi_6 & (count == 106)
    if words.any():
        pairs = _lists(table, numbers, words, np.arange(104)).reshape(-1, 52, 2)
        words[words] = (pairs[..., 1] >> 4 == 0).all(axis=1) & (np.ptp(pairs[..., 0], axis=1) > 128)
    known = np.where(wifi_6, np.isin(count, list(_WIFI_6_FIELDS)), np.isin(count, (*_CLASSIC_COUNTS, _PACKED_COUNT)))
    return {
        "amplitude_or_phase_only": halved,
        "count_mismatch": (count != length) & ~(shortened & (count == 128)),
        "packed_12_bit": words,
        "forced_legacy": wifi_6 & (count == _FORCED_LEGACY_COUNT),
        "unsupported_length": ~known,
    }


def _shape_keys(table: np.ndarray, numbers: np.ndarray, wifi_6: np.ndarray) -> np.ndarray:
    count, first = table[:, rows.COUNT], table[:, rows.FIRST_VALUE]
    has_secondary = table[:, rows.SECONDARY] > 0
    starts_null = (numbers[first] == 0) & (numbers[first + 1] == 0)
    order = np.where(has_secondary, _CENTRED, _FFT)
    # Without the column, the guard band in the middle of FFT order gives it away.
    if (unsaid := (table[:, rows.SECONDARY] == INVALID) & (count >= 128)).any():
        order[unsaid] = np.where(_lists(table, numbers, unsaid, np.arange(58, 72)).any(axis=1), _CENTRED, _FFT)
    order[has_secondary & (table[:, rows.BANDWIDTH] == 1) & (count == 256)] = _HT40_ONLY
    order = np.where(count == _PACKED_COUNT, np.where(has_secondary, _PACKED_CENTRED, _PACKED_FFT), order)
    # The vendor documents FFT order for the C5, yet real rows are centred. It has no guard bins, so a null
    # in first place is DC.
    order[wifi_6] = np.where(starts_null & (count % 64 != 0), _WIFI_6_FFT, _WIFI_6)[wifi_6]
    # Where no flag is printed, an invalid first word shows by starting with the low byte of sig_len.
    echoes = (table[:, rows.SIG_LEN] == INVALID) | ((numbers[first] - table[:, rows.SIG_LEN]) & 255 == 0)
    flag = table[:, rows.FIRST_WORD]
    invalid = np.where(flag == INVALID, echoes & ~starts_null & (order == _FFT), flag != 0)
    # esp-radar clears the word and the flag with it.
    invalid |= (order == _PACKED_FFT) & starts_null
    return order | invalid << 3 | count << 4


def _check_dates(data: np.ndarray) -> None:
    """For rows that gave no host time. Going on without it would silently put them on another clock."""
    for line in data[-_LAST_ROWS_BYTES:].tobytes().splitlines():
        if (b"]" in line or _MARKER.search(line.lower())) and (date := _YEAR_LAST.search(line)):
            raise InputError(
                f"has dates like {date[1].decode()!r}, and only those that start with the year are read. Use the "
                "original file, or save them like 2025-08-24 11:54:34.540. To read it on the device's clock alone, "
                f"set the `time` option (data.array.time in a config) to {NO_HOST_TIME!r}."
            )


def _scan(data: np.ndarray, final: bool, state: Any, options: Options) -> Scan:
    consumed = _whole_lines(data, final)
    table, numbers, counters, state = _parse(data[:consumed], state, options)
    rejected = {
        "not_csi": int(counters[rows.NOT_CSI]),
        "malformed": int(counters[rows.MALFORMED]),
        "truncated": int(counters[rows.TRUNCATED]),
        "bad_field": int(counters[rows.BAD_FIELD]),
        "unknown_columns": int(counters[rows.UNKNOWN_COLUMNS]),
    }
    if len(table) and options.time != NO_HOST_TIME and (table[:, rows.HOST_NS] == INVALID).all():
        _check_dates(data[:consumed])
    wifi_6 = table[:, rows.WIFI_6] == 1
    good = np.ones(len(table), bool)
    for reason, faulty in _faults(table, numbers, wifi_6).items():
        rejected[reason] = int(np.count_nonzero(faulty & good))
        good &= ~faulty
    refusal = next((text for reason, text in _REFUSALS.items() if rejected[reason]), None)
    if not good.all():
        refusal = refusal and refusal.format(table[~good, rows.COUNT][0])
        table, wifi_6 = table[good], wifi_6[good]

    records = new_records(len(table))
    sender, rssi, device_us = table[:, rows.MAC], table[:, rows.RSSI], table[:, rows.DEVICE_US]
    records["offset"] = table[:, rows.FIRST_VALUE] * numbers.itemsize
    records["shape"] = _shape_keys(table, numbers, wifi_6)
    records["transmitter"] = np.where(sender == INVALID, NO_MAC, sender)
    records["host"] = table[:, rows.HOST_NS]
    # esp-csi prints this unsigned number as a signed one.
    records["device"] = np.where(device_us == INVALID, NO_TIME, (device_us & 0xFFFFFFFF) * 1000)
    records["rssi"] = np.where(rssi == INVALID, np.nan, rssi)
    return Scan(records, shapes_of(records, _shape), as_data(numbers), consumed, rejected, state, refusal)


def _recognise(head: bytes) -> bool:
    if _MARKER.search(head.lower()) or _BOOT_MESSAGE.search(head[:_LONGEST_LINE_BYTES]):
        return True
    # A table with a column for each subcarrier can have the same names, but has no lists.
    has_lists = b"[" in head or b"local_timestamp" in head
    return has_lists and any(parse_header(line) for line in head[:4096].splitlines())


READER = Reader("esp32", _recognise, _scan, WRAP_32_BIT_US)
