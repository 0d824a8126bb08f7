"""The pcap and pcapng containers: where each packet is, and when it arrived."""

import numpy as np

from csiray.captures.bits import inner, signed, u8, u16, u32
from csiray.captures.formats.walk import COMPANION, DAMAGED, HEADER, NOT_CSI, TRUNCATED
from csiray.captures.records import NO_TIME

# The bits of a container variant.
BIG_ENDIAN, PCAPNG = 1, 2

_MICROSECONDS, _NANOSECONDS = 0xA1B2C3D4, 0xA1B23C4D
_SECTION, _INTERFACE, _PACKET, _BYTE_ORDER = 0x0A0D0D0A, 1, 6, 0x1A2B3C4D
_RESOLUTION_OPTION, _OFFSET_OPTION = 9, 14
_LONGEST_PACKET_BYTES = 1 << 18
_MOST_INTERFACES = 64


def variant_of(head: bytes) -> int | None:
    for flag, order in ((0, "little"), (BIG_ENDIAN, "big")):
        words = [int.from_bytes(head[at : at + 4], order) for at in (0, 8)]  # type: ignore[arg-type]
        if words[0] in (_MICROSECONDS, _NANOSECONDS):
            return flag
        if words == [_SECTION, _BYTE_ORDER]:
            return flag | PCAPNG
    return None


@inner
def measure(data: np.ndarray, at: int, variant: int) -> tuple[int, int]:
    """The kind and length of a record. Every packet is NOT_CSI here."""
    big = variant & BIG_ENDIAN != 0
    if at + 16 > len(data):
        return TRUNCATED, 0
    first = u32(data, at, big)
    if variant & PCAPNG:
        length = u32(data, at + 4, big)
        if length % 4 or not 16 <= length <= _LONGEST_PACKET_BYTES:
            return DAMAGED, 0
        if first == _PACKET:
            return (NOT_CSI, length) if length >= 32 else (DAMAGED, 0)
        if first in (_SECTION, _INTERFACE):
            return HEADER, length
        return (COMPANION, length) if 0 < first <= 0xBAD else (DAMAGED, 0)
    # A file header can also stand in the middle, where captures were concatenated.
    if first in (_MICROSECONDS, _NANOSECONDS) and u16(data, at + 4, big) == 2:
        return HEADER, 24
    stored, original = u32(data, at + 8, big), u32(data, at + 12, big)
    return (NOT_CSI, 16 + stored) if 0 < stored <= original <= _LONGEST_PACKET_BYTES else (DAMAGED, 0)


@inner
def packet_bounds(at: int, length: int, variant: int) -> tuple[int, int]:
    return (at + 28, at + length - 4) if variant & PCAPNG else (at + 16, at + length)


def new_interfaces(known: tuple[tuple[int, int], ...]) -> np.ndarray:
    """Rows of (ticks per second, offset in seconds) for each interface. Unused rows are zero."""
    interfaces = np.zeros((_MOST_INTERFACES, 2), np.int64)
    if known:
        interfaces[: len(known)] = known
    return interfaces


@inner
def read_header(data: np.ndarray, at: int, variant: int, interfaces: np.ndarray) -> None:
    """Bring `interfaces` up to date with a HEADER record."""
    big = variant & BIG_ENDIAN != 0
    first = u32(data, at, big)
    if first != _INTERFACE:
        for row in range(_MOST_INTERFACES):
            interfaces[row, 0] = interfaces[row, 1] = 0
        if first != _SECTION:
            interfaces[0, 0] = 10**9 if first == _NANOSECONDS else 10**6
        return
    row = 0
    while row < _MOST_INTERFACES - 1 and interfaces[row, 0]:
        row += 1
    interfaces[row, 0] = 10**6
    option, end = at + 16, at + u32(data, at + 4, big) - 4
    while option + 8 <= end:
        code = u16(data, option, big)
        if code == _RESOLUTION_OPTION:
            power = u8(data, option + 4)
            interfaces[row, 0] = 1 << min(power & 127, 32) if power & 128 else 10 ** min(power, 9)
        elif code == _OFFSET_OPTION and option + 12 <= end:
            interfaces[row, 1] = signed(u32(data, option + (8 if big else 4), big), 32)
        option += 4 + (u16(data, option + 2, big) + 3) // 4 * 4


@inner
def arrival_ns(data: np.ndarray, at: int, variant: int, interfaces: np.ndarray) -> int:
    big = variant & BIG_ENDIAN != 0
    row = min(u32(data, at + 8, big), _MOST_INTERFACES - 1) if variant & PCAPNG else 0
    per_second = interfaces[row, 0] or 10**6
    if variant & PCAPNG:
        seconds, ticks = divmod(u32(data, at + 12, big) << 32 | u32(data, at + 16, big), per_second)
    else:
        seconds, ticks = u32(data, at, big), u32(data, at + 4, big)
    if ticks > per_second or not 0 <= seconds < 1 << 32:
        return NO_TIME
    return (seconds + interfaces[row, 1]) * 10**9 + ticks * 10**9 // per_second
