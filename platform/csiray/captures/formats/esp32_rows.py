"""Find the CSI rows in ESP32 serial text, among boot messages, logs and rows that were cut."""

import numpy as np

from csiray.captures.bits import compiled, inner, u8
from csiray.captures.formats import text
from csiray.captures.formats.text import BAR, COMMA, CR, INVALID, LF, OPEN, QUOTE, SEMICOLON, SPACE, TAB

# The columns of a parsed row. Those up to FIELDS are read from the text, and are INVALID where it has none.
MAC, RSSI, DEVICE_US, SECONDARY, BANDWIDTH, SIG_LEN, LENGTH, FIRST_WORD, FIELDS = range(9)
HOST_NS, FIRST_VALUE, COUNT, WIFI_6, WIDTH = range(FIELDS, FIELDS + 5)

# A dialect is a row of numbers. First comes each field's distance from the list, in columns, or 0 for none.
# Counting from the list makes junk at the start of a line harmless. Then come the distances of the
# CSI_DATA marker and of the line's start, whether the chip is a WiFi 6 one, and the distances of
# some columns that may hold the host's time.
MARKER, LINE_START, IS_WIFI_6, TIMES = range(FIELDS, FIELDS + 4)
DIALECT_WIDTH = TIMES + 4

# The counters that `parse` advances.
ROWS, VALUES, NOT_CSI, MALFORMED, TRUNCATED, UNKNOWN_COLUMNS, BAD_FIELD, SEPARATOR, COUNTERS = range(9)

MOST_COLUMNS = 256
SHORTEST_LIST = 32
_LETTERS = ord("A")
_MARKER_TEXT = np.frombuffer(b"csi_data", np.uint8)
_HEADER_TEXT = np.frombuffer(b"rssi", np.uint8)
_LOWER = np.frombuffer(bytes(range(256)).lower(), np.uint8)


@inner
def _spells(data: np.ndarray, at: int, stop: int, word: np.ndarray) -> bool:
    matched = 0
    while matched < len(word) and at + matched < stop and _LOWER[u8(data, at + matched)] == word[matched]:
        matched += 1
    return matched == len(word)


@inner
def _separator_at(data: np.ndarray, at: int, stop: int) -> int:
    """The separator that follows, past a closing quote and spaces, or 0."""
    while at < stop and (u8(data, at) == QUOTE or u8(data, at) == SPACE):
        at += 1
    byte = u8(data, at) if at < stop else 0
    return byte if byte in (COMMA, SEMICOLON, TAB, BAR) else 0


@inner
def _bounds(data: np.ndarray, starts: np.ndarray, columns: int, column: int) -> tuple[int, int]:
    if not 0 <= column < columns:
        return 0, 0
    return text.trimmed(data, starts[column], starts[column + 1] - 1)


@inner
def _dialect(dialects: np.ndarray, marker: int, listed: int) -> int:
    """The first dialect that has its marker, or failing one its first column, where this row does."""
    for number in range(len(dialects)):
        if marker < 0 or dialects[number, MARKER] == 0:
            if dialects[number, LINE_START] == -listed:
                return number
        elif dialects[number, MARKER] == marker - listed:
            return number
    return -1


@inner
def _read_fields(
    data: np.ndarray,
    starts: np.ndarray,
    columns: int,
    listed: int,
    dialect: np.ndarray,
    unit_ns: int,
    row: np.ndarray,
) -> bool:
    for field in range(FIELDS):
        row[field] = INVALID
        if dialect[field]:
            start, stop = _bounds(data, starts, columns, listed + dialect[field])
            row[field] = text.mac_address(data, start, stop) if field == MAC else text.integer(data, start, stop)
            if row[field] == INVALID:
                return False
    row[HOST_NS], row[WIFI_6] = INVALID, dialect[IS_WIFI_6]
    for candidate in range(TIMES, DIALECT_WIDTH):
        if dialect[candidate] and row[HOST_NS] == INVALID:
            start, stop = _bounds(data, starts, columns, listed + dialect[candidate])
            row[HOST_NS] = text.time_ns(data, start, stop, unit_ns)
    return True


@compiled
def parse(
    data: np.ndarray,
    at: int,
    dialects: np.ndarray,
    unit_ns: int,
    rows: np.ndarray,
    values: np.ndarray,
    counters: np.ndarray,
) -> tuple[int, int]:
    """Parse lines from `at` to the end, or up to one that may be a header, and return that line's bounds."""
    size = len(data)
    starts = np.empty(MOST_COLUMNS + 2, np.int64)
    while at < size:
        line, separator, first = at, counters[SEPARATOR], counters[VALUES]
        starts[0], column, marker, listed, count = at, 0, -1, -1, 0
        quoted = named = broken = False
        fresh = blank = True
        while at < size:
            byte = u8(data, at)
            if byte == separator and not quoted:
                column = min(column + 1, MOST_COLUMNS)
                starts[column], fresh = at + 1, True
            elif byte in (LF, CR):
                break
            elif byte == QUOTE:
                quoted = not quoted
            elif byte == OPEN and fresh and listed < 0:
                count, end = text.number_list(data, at + 1, size, values, first)
                fresh = blank = False
                if count >= SHORTEST_LIST:
                    listed, at = column, end
                else:
                    broken = broken or end - at > SHORTEST_LIST
            elif byte > SPACE:
                fresh = blank = False
                if byte >= _LETTERS and _spells(data, at, size, _MARKER_TEXT):
                    if marker >= 0 and not named:
                        # A second row begins on this line, because the first lost its end.
                        break
                    follows = _separator_at(data, at + len(_MARKER_TEXT), size)
                    separator = follows or separator
                    quoted = at > line and u8(data, at - 1) == QUOTE and u8(data, min(at + 8, size - 1)) == QUOTE
                    if column > MOST_COLUMNS // 2:
                        starts[0], column, listed = at, 0, -1
                    marker = column
                    if listed == column or broken:
                        listed, broken = -1, False
                elif byte >= _LETTERS and _spells(data, at, size, _HEADER_TEXT):
                    named = True
            at += 1
        starts[column + 1] = at + 1
        columns, cut = column + 1, at == size
        if at < size and u8(data, at) in (LF, CR):
            at += 1

        if listed < 0 and marker >= 0 and not broken:
            start, stop = _bounds(data, starts, columns, column)
            count = text.base64_list(data, start, stop, values, first)
            listed = column if count >= SHORTEST_LIST else -1
        dialect = _dialect(dialects, marker, listed) if listed >= 0 else -1
        row = rows[counters[ROWS]]
        if dialect >= 0 and _read_fields(data, starts, columns, listed, dialects[dialect], unit_ns, row):
            row[FIRST_VALUE], row[COUNT] = first, count
            counters[ROWS] += 1
            counters[VALUES] += count
            counters[SEPARATOR] = separator
        elif named and listed < 0 and not broken:
            return line, at
        elif listed >= 0:
            counters[UNKNOWN_COLUMNS if dialect < 0 else BAD_FIELD] += 1
        elif marker >= 0 or broken:
            counters[TRUNCATED if cut else MALFORMED] += 1
        elif not blank:
            counters[NOT_CSI] += 1
    return size, size
