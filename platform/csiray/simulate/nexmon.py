"""The pcap that tcpdump records from Nexmon CSI on a Raspberry Pi (bcm43455c0, 80 MHz, new header)."""

import struct
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from csiray import storage
from csiray.simulate.ofdm import Band
from csiray.simulate.radio import Frames, Radio
from csiray.simulate.timeline import MICROSECONDS, microseconds

VENDOR = "a040a0"
RADIO = Radio(
    band=Band(carrier_hz=5.21e9, fft_size=256, lowest=2, highest=122),
    transmit_dbm=5,
    noise_floor_dbm=-88,
    distortion_db=-26,
    level=600,
    bits=14,
)

FILE_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 0x40000, 1)
# Ethernet, IPv4 and UDP broadcast headers. They never vary at one bandwidth, checksum included.
_NETWORK_HEADERS = bytes.fromhex(
    "ffffffffffff 4e45584d4f4e 0800  4500 042e 0001 0000 0111 a1ab 0a0a0a0a ffffffff  157c 157c 041a 0000"
)
_RECORD = np.dtype(
    [
        ("seconds", "<u4"),
        ("microseconds", "<u4"),
        ("lengths", "<u4", 2),
        ("network", "V42"),
        ("magic", "<u2"),
        ("rssi", "i1"),
        ("frame_control", "u1"),
        ("mac", "V6"),
        ("sequence_control", "<u2"),
        ("core_and_stream", "<u2"),
        ("chanspec", "<u2"),
        ("chip", "<u2"),
        ("iq", "<i2", (RADIO.band.fft_size, 2)),
    ]
)
_CONSTANTS = {
    "lengths": _RECORD.itemsize - 16,
    "network": _NETWORK_HEADERS,
    "magic": 0x1111,
    "frame_control": 0x88,
    "core_and_stream": 0,
    "chanspec": 0xE02A,
    "chip": 0x0065,
}
_TRAILER = bytes(4)
_TRAILER_SHARE = 0.005
_NULL_BINS = np.flatnonzero(~RADIO.band.occupied)
# The firmware writes PHY status over the first three bins, although the third is a real subcarrier.
_PHY_STATUS = np.array([[14373, 0], [-14848, -32640], [128, 0]])


def write(path: str, mac: bytes, blocks: Iterable[Frames], start_unix_s: int, rng: np.random.Generator) -> None:
    """Write one receiver's capture of the transmitter `mac`."""
    limit = 2 ** (RADIO.bits - 1)
    garbage = rng.integers(-limit, limit, (len(_NULL_BINS), 2))
    with storage.open_output(path) as file:
        file.write(FILE_HEADER)
        for frames in blocks:
            records = as_records(mac, frames, start_unix_s)
            records["iq"][:, _NULL_BINS] = garbage
            records["iq"][:, : len(_PHY_STATUS)] = _PHY_STATUS
            padded = rng.random(len(records)) < _TRAILER_SHARE
            records["lengths"][padded] += len(_TRAILER)
            for start, end in pairwise([0, *(np.flatnonzero(padded) + 1), len(records)]):
                file.write(records[start:end].view(np.uint8))
                if start < end and padded[end - 1]:
                    file.write(_TRAILER)


def as_records(mac: bytes, frames: Frames, start_unix_s: int) -> np.ndarray:
    records = np.empty(len(frames.times_s), _RECORD)
    for field, value in _CONSTANTS.items():
        records[field] = value
    unix_us = start_unix_s * MICROSECONDS + microseconds(frames.times_s)
    records["seconds"], records["microseconds"] = np.divmod(unix_us, MICROSECONDS)
    records["rssi"] = frames.rssi_dbm
    records["mac"] = mac
    records["sequence_control"] = frames.numbers % 4096 << 4
    records["iq"] = frames.iq
    return records
