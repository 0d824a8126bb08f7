"""Nexmon CSI: one UDP packet for each core and spatial stream of a frame, in a pcap or pcapng file.

The payload is an 18-byte header, then 64, 128 or 256 words in FFT order.
"""

import struct
from functools import lru_cache
from typing import Any

import numpy as np

from csiray.captures import plans, values
from csiray.captures.bits import compiled, frame_type, inner, mac, signed, u8, u16, u32
from csiray.captures.formats import pcap
from csiray.captures.formats.walk import CSI, DAMAGED, HEADER, NOT_CSI, SNAPPED, UNSUPPORTED, settle, walk
from csiray.captures.options import Options
from csiray.captures.records import Reader, Scan, Shape, groups, new_records
from csiray.errors import InputError

MAGIC, PORT = 0x1111, 5500
# Each chip's number format, and the ids that its firmware sends.
CHIPS = {
    "bcm4339": (values.int16, (0x0001,)),
    "bcm43455c0": (values.int16, (0x0065, 0xA6DC)),
    "bcm4358": (values.bcm4358, (0x0003, 0xDEAD)),
    "bcm4366c0": (values.bcm4366, (0x006A, 0xE834)),
}
_CHIP_BY_ID = {number: chip for chip, (_, numbers) in CHIPS.items() for number in numbers}

_IP_UDP_BYTES, _CSI_HEADER_BYTES = 28, 18
# Ethernet, Linux cooked 1 and 2, Ethernet with a VLAN tag, loopback, raw IP.
_LINK_HEADER_BYTES = (14, 16, 20, 18, 4, 0)
_ALL_HEADER_BYTES = 28 + 20 + _IP_UDP_BYTES + _CSI_HEADER_BYTES
# Some Raspberry Pi packets have 4 bytes after the values, and pcapng blocks may end in options.
_LONGEST_TRAILER_BYTES = 240
# A shape's key: core in bits 0..2, stream in 3..5, then these.
_WIDTH_SHIFT, _NEW_HEADER_SHIFT, _DC_REPEATED_SHIFT, _CHIP_SHIFT = 6, 9, 10, 11

# A scan's state is the container variant and its interfaces: here, little-endian pcap in nanoseconds.
DATAGRAM_STATE = (0, ((10**9, 0),))

_REFUSALS = {
    "unsupported": (
        "has Nexmon packets whose length does not fit a header of 18 bytes and 20, 40 or 80 MHz of values, "
        "as from a modified firmware. Write a reader for them and name it with the `format` option."
    ),
    "snapped": "has Nexmon packets that were cut short when captured. Capture again with `tcpdump -s 0`.",
    "not_csi": "is a packet capture without Nexmon CSI. Capture with `tcpdump -i wlan0 dst port 5500`.",
}


@lru_cache(maxsize=4096)
def _shape(key: int, chip: str) -> Shape:
    bins = 16 << (key >> _WIDTH_SHIFT & 7)
    width_mhz = bins * 20 // 64
    bin_of = plans.fft_order(plans.OCCUPIED[width_mhz], bins)
    if key >> _NEW_HEADER_SHIFT & 1:
        # This firmware writes the PHY status over three bins, one of which is occupied.
        del bin_of[28 if width_mhz == 20 else 2]
    if key >> _DC_REPEATED_SHIFT & 1:
        # In a few packets of a thousand, the garbage at DC also stands at k = 1. Its neighbour stands in.
        bin_of[1] = 2
    return Shape(CHIPS[chip][0], bins, bin_of, ((key & 7, key >> 3 & 7),), plans.LEGACY[width_mhz])


@inner
def _payload(data: np.ndarray, start: int, stop: int) -> int:
    """Where the CSI header is in a packet, or 0. Trying each link header spares trusting the file's."""
    for link_bytes in _LINK_HEADER_BYTES:
        ip = start + link_bytes
        payload = ip + _IP_UDP_BYTES
        if (
            payload + _CSI_HEADER_BYTES <= min(stop, len(data))
            and u8(data, ip) == 0x45
            and u8(data, ip + 9) == 17
            and u16(data, payload, False) == MAGIC
            and (u16(data, ip + 20, True) == PORT or u16(data, ip + 22, True) == PORT)
        ):
            return payload
    return 0


@inner
def _measure(data: np.ndarray, at: int, variant: int) -> tuple[int, int]:
    kind, length = pcap.measure(data, at, variant)
    if kind != NOT_CSI:
        return kind, length
    start, stop = pcap.packet_bounds(at, length, variant)
    payload = _payload(data, start, stop)
    if payload == 0:
        return NOT_CSI, length
    payload_bytes, width = u16(data, payload - 4, True) - 8, u16(data, payload + 14, False) >> 11 & 7
    trailer = stop - payload - payload_bytes
    if not 0 <= trailer <= _LONGEST_TRAILER_BYTES:
        # Only the commonest link header is believed here: shifted bytes can look like a short packet.
        return (SNAPPED, length) if trailer < 0 and payload - start == 14 + _IP_UDP_BYTES else (DAMAGED, 0)
    return (CSI if 2 <= width <= 4 and payload_bytes == _CSI_HEADER_BYTES + (64 << width) else UNSUPPORTED), length


@compiled
def _walk(data: np.ndarray, final: bool, variant: int) -> np.ndarray:
    return walk(_measure, data, final, variant, _ALL_HEADER_BYTES)


@compiled
def _describe(
    data: np.ndarray, items: np.ndarray, variant: int, interfaces: np.ndarray, records: np.ndarray
) -> tuple[int, int]:
    """Fill `records`. Returns their number, and the first item that may belong to an unfinished frame."""
    count = resume = antennas_seen = 0
    frame = (-1, -1, -1)
    for i in range(len(items) - 1):
        at = items[i, 0]
        if items[i, 1] == HEADER:
            pcap.read_header(data, at, variant, interfaces)
            frame, resume = (-1, -1, -1), i + 1
        if items[i, 1] != CSI:
            continue
        start, stop = pcap.packet_bounds(at, items[i + 1, 0] - at, variant)
        payload, record = _payload(data, start, stop), records[count]
        count += 1
        new_header = u16(data, payload + 2, False) != MAGIC
        if new_header:
            record["rssi"] = signed(u8(data, payload + 2), 8)
            # The bcm4366c0's firmware leaves this byte at 0, which would read as a management frame.
            if u8(data, payload + 3):
                record["frame_type"] = frame_type(u8(data, payload + 3))
        # Some firmware sends this word big-endian, which leaves its first byte zero.
        antenna = (u8(data, payload + 12) or u8(data, payload + 13)) & 63
        width, chip = u16(data, payload + 14, False) >> 11 & 7, u16(data, payload + 16, False)
        kind = width << _WIDTH_SHIFT | new_header << _NEW_HEADER_SHIFT | chip << _CHIP_SHIFT
        offset = payload + _CSI_HEADER_BYTES
        dc_repeated = width == 2 and 0 != u32(data, offset, False) == u32(data, offset + 4, False)
        record["offset"] = offset
        record["shape"] = kind | dc_repeated << _DC_REPEATED_SHIFT | antenna
        record["transmitter"] = mac(data, payload + 4)
        record["host"] = pcap.arrival_ns(data, at, variant, interfaces)
        # Sequence numbers repeat, so a second packet for one antenna also starts a frame.
        identity = (mac(data, payload + 4), u16(data, payload + 10, False), kind)
        if identity == frame and not antennas_seen >> antenna & 1:
            record["joined"] = True
        else:
            frame, antennas_seen, resume = identity, 0, i
        antennas_seen |= 1 << antenna
    return count, resume


def _chosen_chip(options: Options) -> str | None:
    if options.chip is None:
        return None
    for chip in CHIPS:
        if options.chip.lower().removeprefix("bcm") in (chip[3:], chip[3:].removesuffix("c0")):
            return chip
    raise InputError(f"chip {options.chip!r} is unknown. Use {', '.join(CHIPS)}.")


def _scan(data: np.ndarray, final: bool, state: Any, options: Options) -> Scan:
    variant, known_interfaces = state or (pcap.variant_of(data[:12].tobytes()) or 0, ())
    items, interfaces = _walk(data, final, variant), pcap.new_interfaces(known_interfaces)
    records = new_records(len(items))
    _, resume = _describe(data, items, variant, interfaces, records)
    items, consumed, rejected = settle(items, final, resume)
    records = records[: np.count_nonzero(items[:, 1] == CSI)]
    refusal = next((text for reason, text in _REFUSALS.items() if reason in rejected), None)

    chosen, shapes = _chosen_chip(options), {}
    for key, _ in groups(records["shape"]):
        if chip := chosen or _CHIP_BY_ID.get(key >> _CHIP_SHIFT):
            shapes[key] = _shape(key, chip)
        else:
            refusal = (
                f"comes from a Nexmon chip with the unknown id {key >> _CHIP_SHIFT:#06x}. "
                f"Name its number format with the `chip` option: {', '.join(CHIPS)}."
            )
    if refusal and not (known := np.isin(records["shape"], list(shapes))).all():
        rejected["unknown_chip"] = int((~known).sum())
        records = records[known]
    state = variant, tuple(map(tuple, interfaces[interfaces[:, 0] > 0].tolist()))
    return Scan(records, shapes, data, consumed, rejected, state, refusal)


def is_payload(datagram: bytes) -> bool:
    return datagram[:2] == MAGIC.to_bytes(2, "little") and _CSI_HEADER_BYTES <= len(datagram) < 1 << 15


def as_pcap_record(datagram: bytes, time_ns: int) -> bytes:
    """A UDP payload as tcpdump would have saved it, to be scanned with DATAGRAM_STATE."""
    packet = struct.pack(">B8xB12xHH2x", 0x45, 17, PORT, 8 + len(datagram)) + datagram
    return struct.pack("<4I", *divmod(time_ns, 10**9), len(packet), len(packet)) + packet


READER = Reader("nexmon", lambda head: pcap.variant_of(head) is not None, _scan)
