"""Compiled parsers for the fields of a text row. Each takes the bytes and a field's bounds."""

import numpy as np

from csiray.captures.bits import inner, signed, u8
from csiray.captures.records import NO_TIME

# What a parser gives for text that is not of its kind.
INVALID = NO_TIME

TAB, LF, CR, SPACE, QUOTE, PLUS, COMMA, MINUS, DOT, SLASH, ZERO, COLON, SEMICOLON, OPEN, CLOSE, BAR = (
    b'\t\n\r "+,-./0:;[]|'
)


def _table(characters: bytes) -> np.ndarray:
    """For each byte its position in `characters`, or -1."""
    table = np.full(256, -1, np.int64)
    table[list(characters)] = np.arange(len(characters))
    return table


_PADDING = _table(b" \t\r\"'")
_HEX = np.maximum(_table(b"0123456789abcdef"), _table(b"0123456789ABCDEF"))
_BASE64 = _table(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
_IN_LIST = _table(b"0123456789- ,;\t\r")
# Unix times from 2001 to 2096 differ in magnitude by their unit, so the unit need not be given.
_EARLIEST_S, _LATEST_S = 10**9, 4 * 10**9


@inner
def is_digit(byte: int) -> bool:
    return ZERO <= byte <= ZERO + 9


@inner
def trimmed(data: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    while start < stop and _PADDING[u8(data, start)] >= 0:
        start += 1
    while start < stop and _PADDING[u8(data, stop - 1)] >= 0:
        stop -= 1
    return start, stop


@inner
def _digits(data: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    """The number that starts at `at`, and where it ends. It ends early rather than overflow."""
    value = 0
    while at < stop and is_digit(u8(data, at)) and value < 9 * 10**17:
        value = value * 10 + u8(data, at) - ZERO
        at += 1
    return value, at


@inner
def _billionths(data: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    """The fraction that starts at `at` with a decimal point or comma, if one does, and where it ends."""
    value, weight = 0, 10**8
    if at < stop and (u8(data, at) == DOT or u8(data, at) == COMMA):
        at += 1
        while at < stop and is_digit(u8(data, at)):
            value, weight, at = value + weight * (u8(data, at) - ZERO), weight // 10, at + 1
    return value, at


@inner
def integer(data: np.ndarray, start: int, stop: int) -> int:
    """Also takes 7.0, as data frames write integers once a column has a gap."""
    negative = start < stop and u8(data, start) == MINUS
    start += negative or (start < stop and u8(data, start) == PLUS)
    value, at = _digits(data, start, stop)
    fraction, end = _billionths(data, at, stop)
    if at == start or end < stop or (at < stop and (fraction or end - at == 4)):
        return INVALID
    return -value if negative else value


@inner
def mac_address(data: np.ndarray, start: int, stop: int) -> int:
    if stop - start != 17:
        return INVALID
    value = 0
    for at in range(start, stop, 3):
        high, low = _HEX[u8(data, at)], _HEX[u8(data, at + 1)]
        if high < 0 or low < 0:
            return INVALID
        value = value << 8 | high << 4 | low
    return value


@inner
def _date_ns(data: np.ndarray, start: int, stop: int) -> int:
    """Year, month, day, hour, minute and second between any single characters. UTC unless a zone follows."""
    year, at = _digits(data, start, stop)
    month, at = _digits(data, at + 1, stop)
    day, at = _digits(data, at + 1, stop)
    hour, at = _digits(data, at + 1, stop)
    minute, before_second = _digits(data, at + 1, stop)
    second, at = _digits(data, before_second + 1, stop)
    if at != before_second + 3 or not (1970 <= year < 2100 and 1 <= month <= 12 and 1 <= day <= 31):
        return INVALID
    fraction, at = _billionths(data, at, stop)
    zone_minutes = 0
    at += at < stop and u8(data, at) == SPACE
    if at + 3 <= stop and (u8(data, at) == PLUS or u8(data, at) == MINUS):
        sign = 1 if u8(data, at) == PLUS else -1
        zone_hours, at = _digits(data, at + 1, at + 3)
        zone_minutes, at = _digits(data, at + (at < stop and u8(data, at) == COLON), stop)
        zone_minutes = sign * (60 * zone_hours + zone_minutes)
    elif at < stop and u8(data, at) == ord("Z"):
        at += 1
    if at != stop or hour > 23 or minute > 59 or second > 60 or abs(zone_minutes) > 1440:
        return INVALID
    # Counting years from March puts the leap day last.
    year, month = (year - 1, month + 9) if month <= 2 else (year, month - 3)
    days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 719469
    return (((days * 24 + hour) * 60 + minute - zone_minutes) * 60 + second) * 10**9 + fraction


@inner
def time_ns(data: np.ndarray, start: int, stop: int, unit_ns: int) -> int:
    """A date, or a number of `unit_ns`. Where that is 0, a Unix time in s, ms, us or ns."""
    whole, at = _digits(data, start, stop)
    if at == start + 4 and at < stop and (u8(data, at) == MINUS or u8(data, at) == SLASH):
        return _date_ns(data, start, stop)
    fraction, end = _billionths(data, at, stop)
    if at == start or end < stop:
        return INVALID
    if unit_ns == 0:
        unit_ns = 10**9
        while unit_ns > 1 and whole >= _LATEST_S * (10**9 // unit_ns):
            unit_ns //= 1000
        if whole < _EARLIEST_S * (10**9 // unit_ns):
            return INVALID
    if whole >= _LATEST_S * (10**9 // unit_ns):
        return INVALID
    return whole * unit_ns + fraction * unit_ns // 10**9


@inner
def number_list(data: np.ndarray, at: int, stop: int, out: np.ndarray, first: int) -> tuple[int, int]:
    """Parse int16 values into out[first:], up to a closing bracket. Returns their count, or -1, and the end.

    Most of a capture's bytes pass through this loop. The lengths of the numbers cannot be predicted,
    so it works by masks (0 or -1) and has no branch on them.
    """
    count, value, sign, after_digit, after_minus, misplaced, magnitudes = first, 0, 0, 0, 0, 0, 0
    while at < stop:
        code = int(_IN_LIST[u8(data, at)])
        if code < 0:
            break
        digit, minus = (code - 10) >> 63, -int(code == 10)
        count -= after_digit & ~digit
        value = (value * 10 + code) & digit
        sign = sign & digit | minus
        out[np.uint64(count)] = (value ^ sign) - sign
        magnitudes |= value
        misplaced |= minus & after_digit | after_minus & ~digit
        after_digit, after_minus = digit, minus
        at += 1
    if misplaced or after_minus or magnitudes >> 15 or at == stop or u8(data, at) != CLOSE:
        return -1, at
    return count - after_digit - first, at


@inner
def base64_list(data: np.ndarray, start: int, stop: int, out: np.ndarray, first: int) -> int:
    """Decode int8 values into out[first:]. Returns their count, or -1."""
    count = bits = held = 0
    for at in range(start, stop):
        code = _BASE64[u8(data, at)]
        if code < 0:
            return count if u8(data, at) == ord("=") and stop - at <= 2 else -1
        held, bits = (held << 6 | code) & 0xFFFF, bits + 6
        if bits >= 8:
            bits -= 8
            out[first + count] = signed(held >> bits, 8)
            count += 1
    return count
