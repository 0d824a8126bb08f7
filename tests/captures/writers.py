"""Slow, obvious encoders for every format, written from the formats' descriptions."""

import io
import struct
from dataclasses import dataclass

import numpy as np

from csiray.captures import choose_layout, index_capture, read_frames
from csiray.captures.options import DEFAULTS

MAC, OTHER_MAC = "3c:71:bf:6d:2a:78", "00:21:6a:30:d2:3c"
START_US = 1_700_000_000 * 10**6
LEGACY_52 = [*range(-26, 0), *range(1, 27)]
TOOL_HEADER = (
    "type,role,mac,rssi,rate,sig_mode,mcs,bandwidth,smoothing,not_sounding,aggregation,stbc,fec_coding,sgi,"
    "noise_floor,ampdu_cnt,channel,secondary_channel,local_timestamp,ant,sig_len,rx_state,real_time_set,"
    "real_timestamp,len,CSI_DATA"
)
CHIP_IDS = {"bcm4339": 1, "bcm43455c0": 0x65, "bcm4358": 0xDEAD, "bcm4366c0": 0x6A}


def noise(seed, *shape, peak=100):
    """Complex integers, none of them zero."""
    rng = np.random.default_rng(seed)
    parts = rng.integers(1, peak + 1, (2, *shape)) * rng.choice([-1, 1], (2, *shape))
    return parts[0] + 1j * parts[1]


def all_frames(capture, options=DEFAULTS, clock=None, **keywords):
    index = index_capture(capture, options)
    clock = clock or next(iter(index.clocks), "host")
    return read_frames(index, choose_layout(index.links.values()), clock=clock, **keywords)


def _mac(name):
    return bytes.fromhex(name.replace(":", ""))


def _bit_stream(fields, size):
    """(value, bits) pairs, lowest bit first."""
    stream = position = 0
    for value, bits in fields:
        stream |= int(value) % 2**bits << position
        position += bits
    return stream.to_bytes(size, "little")


def esp32_numbers(bins):
    return [int(part) for value in bins for part in (value.imag, value.real)]


def _radio(mac, time_us, secondary, bandwidth=0):
    return f"{mac},-61,11,1,7,{bandwidth},1,1,0,0,0,0,-95,0,6,{secondary},{time_us},0,{256 + 120},0"


def esp32_tool_row(bins, time_us=1000, mac=MAC, secondary=0, length=None, host=None):
    numbers = esp32_numbers(bins) if np.iscomplexobj(bins) else list(bins)
    listed = "".join(f"{number} " for number in numbers)
    row = f"CSI_DATA,AP,{_radio(mac.upper(), time_us, secondary)},0,1.5,{length or len(numbers)},[{listed}]"
    return (row + ("" if host is None else f",{host}") + "\n").encode()


def esp_csi_row(bins, time_us=1000, secondary=0, first_word=0, bandwidth=0):
    listed = ",".join(map(str, esp32_numbers(bins)))
    radio = _radio(MAC, time_us, secondary, bandwidth)
    return f'CSI_DATA,7,{radio},{2 * len(bins)},{first_word},"[{listed}]"\n'.encode()


def wifi_6_row(bins, time_us=1000):
    listed = ",".join(map(str, esp32_numbers(bins)))
    return f'CSI_DATA,7,{MAC},-35,11,169,13,25,11,{time_us},44,0,{2 * len(bins)},0,"[{listed}]"\n'.encode()


def radar_row(listed, stamp="2025-08-24 11:54:34.540", time_us=1000):
    return f"CSI_DATA,0,{stamp},0,unknown,{_radio(MAC, time_us, 0)},0,0,104,0,{listed}\n".encode()


def intel_record(csi, time_us=1000, order=(0, 1, 2), wide=False, extension=b""):
    """`csi` is (rx chains, tx, 30)."""
    receivers, transmitters, _ = csi.shape
    fields = []
    for group in range(30):
        fields.append((5, 3))
        for value in csi[:, :, group].reshape(-1):
            fields += [(value.real, 8), (value.imag, 8)]
    payload = _bit_stream(fields, 60 * receivers * transmitters + 12)
    selection = sum(antenna << 2 * chain for chain, antenna in enumerate(order))
    radio = (receivers, transmitters, 40, 0, 0, -127, 30, selection)
    header = struct.pack("<IHH5BbBBHH", time_us % 2**32, 1, 0, *radio, len(payload), 0x101 | wide << 11)
    body = b"\xbb" + header + extension + payload
    return struct.pack(">H", len(body)) + body


def wsr_extension(host_us, mac=MAC):
    return struct.pack("<II", *divmod(host_us, 10**6)) + _mac(mac) + struct.pack("<I", 1)


def wifi_frame(mac=MAC, frame_control=0x08):
    return bytes([frame_control, 0, 0, 0]) + b"\xff" * 6 + _mac(mac) + bytes(range(1, 25))


def intel_frame_record(mac=MAC, frame_control=0x08):
    body = b"\xc1" + wifi_frame(mac, frame_control)
    return struct.pack(">H", len(body)) + body


def atheros_record(csi, time_us=1000, mac=MAC, order="<", rssi=50):
    """`csi` is (rx, tx, tones)."""
    receivers, transmitters, tones = csi.shape
    fields = [(part, 10) for value in csi.T.reshape(-1) for part in (value.imag, value.real)]
    payload, frame = _bit_stream(fields, csi.size * 20 // 8), wifi_frame(mac)
    radio = (0, 0, 0x8F, tones > 56, tones, receivers, transmitters, rssi % 256, 48, 47, 46)
    body = struct.pack(order + "QHH11BH", time_us, len(payload), 2437, *radio, len(frame)) + payload + frame
    return struct.pack(order + "H", len(body)) + body


def _int16_pairs(csi):
    return b"".join(struct.pack("<hh", int(value.real), int(value.imag)) for value in csi.reshape(-1))


def feitcsi_record(csi, time_us=1000, mac=MAC, modulation=2, host_us=0):
    """`csi` is (rx, tx, subcarriers)."""
    header = bytearray(272)
    struct.pack_into("<IIIQ", header, 0, 4 * csi.size, 4, time_us * 320 % 2**32, host_us)
    struct.pack_into("<BB4xI4xII6s", header, 46, *csi.shape, 44, 41, _mac(mac))
    struct.pack_into("<I", header, 92, modulation << 8)
    return bytes(header) + _int16_pairs(csi)


def nexmon_payload(
    bins, mac=MAC, sequence=0, core=0, stream=0, chip="bcm43455c0", frame_control=0x88, exponent=0, extra=b""
):
    """`frame_control=None` gives the old header. For the float chips `bins` are the mantissas."""
    start = b"\x11" * 4 if frame_control is None else struct.pack("<HbB", 0x1111, -58, frame_control)
    chanspec = {64: 2, 128: 3, 256: 4}[len(bins)] << 11 | 0xC024
    header = start + _mac(mac) + struct.pack("<4H", sequence << 4, core | stream << 3, chanspec, CHIP_IDS[chip])
    if chip in ("bcm4339", "bcm43455c0"):
        return header + extra + _int16_pairs(bins)
    exponent_bits, bits = (5, 8) if chip == "bcm4358" else (6, 11)
    for value in bins:
        parts = [field for part in (value.imag, value.real) for field in ((abs(part), bits), (part < 0, 1))]
        header += _bit_stream([(exponent, exponent_bits), *parts], 4)
    return header


def udp_packet(payload, link=b"\xff" * 6 + b"NEXMON\x08\x00", port=5500, trailer=b""):
    ip = struct.pack(">BBHHHBBH4B4B", 0x45, 0, 28 + len(payload), 1, 0, 1, 17, 0, *[10] * 4, *[255] * 4)
    return link + ip + struct.pack(">4H", port, port, 8 + len(payload), 0) + payload + trailer


def pcap_header(order="<", nanoseconds=False):
    return struct.pack(order + "IHHiIII", 0xA1B23C4D if nanoseconds else 0xA1B2C3D4, 2, 4, 0, 0, 1 << 18, 1)


def pcap_record(packet, time_us=START_US, order="<", nanoseconds=False):
    seconds, fraction = divmod(time_us, 10**6)
    fraction *= 1000 if nanoseconds else 1
    return struct.pack(order + "4I", seconds, fraction, len(packet), len(packet)) + packet


def nexmon_record(bins, time_us=START_US, **fields):
    return pcap_record(udp_packet(nexmon_payload(bins, **fields)), time_us)


def _pcapng_block(kind, body, order):
    body += bytes(-len(body) % 4)
    return struct.pack(order + "II", kind, len(body) + 12) + body + struct.pack(order + "I", len(body) + 12)


def pcapng_header(order="<", resolutions=(6,)):
    blocks = _pcapng_block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)
    for power in resolutions:
        blocks += _pcapng_block(1, struct.pack(order + "HHIHHB3xI", 1, 0, 1 << 18, 9, 1, power, 0), order)
    return blocks


def pcapng_record(packet, ticks, order="<", interface=0):
    fields = struct.pack(order + "5I", interface, ticks >> 32, ticks % 2**32, len(packet), len(packet))
    return _pcapng_block(6, fields + packet, order)


@dataclass
class Sample:
    """A capture in parts, with the truth about each record. Times count from the first record's."""

    format: str
    header: bytes
    records: list
    values: list
    times_us: list
    macs: list

    @property
    def data(self):
        return self.header + b"".join(self.records)


def sample(kind, count=60, seed=0):
    """Two transmitters at irregular times. Device clocks wrap a third of the way through."""
    rng = np.random.default_rng(seed)
    times = np.cumsum([0, *rng.integers(1, 20_000, count - 1)]).tolist()
    macs = [MAC if number % 3 else OTHER_MAC for number in range(count)]
    before_wrap, header = 2**32 - times[count // 3], b""
    shapes = {"intel5300": (3, 2, 30), "wsr": (3, 1, 30), "atheros": (3, 2, 56), "feitcsi": (2, 1, 56)}
    csi = noise(seed, count, *shapes.get(kind, (1, 1, 64)))
    rows = list(zip(csi, times, macs, strict=True))
    if kind == "esp32":
        header = TOOL_HEADER.encode() + b"\n"
        records = [esp32_tool_row(each[0, 0], (before_wrap + time) % 2**32, mac) for each, time, mac in rows]
    elif kind == "intel5300":
        records = [intel_frame_record(mac) + intel_record(each, before_wrap + time) for each, time, mac in rows]
    elif kind == "wsr":
        records = [
            intel_record(each, before_wrap + time, extension=wsr_extension(START_US + time, mac))
            for each, time, mac in rows
        ]
    elif kind == "atheros":
        records = [atheros_record(each, before_wrap + time, mac) for each, time, mac in rows]
    elif kind == "feitcsi":
        records = [feitcsi_record(each, before_wrap + time, mac) for each, time, mac in rows]
    elif kind in ("nexmon", "pcapng"):
        header, wrap = (pcap_header(), pcap_record) if kind == "nexmon" else (pcapng_header(), pcapng_record)
        records = [wrap(udp_packet(nexmon_payload(each[0, 0], mac)), START_US + time) for each, time, mac in rows]
    elif kind == "array":
        np.savez(file := io.BytesIO(), csi=csi[:, 0], time_us=times, mac=macs)
        records = [file.getvalue()]
    else:
        csi, header = csi.real, f"time_us,mac,{','.join(f'a{k}' for k in range(64))}\n".encode()
        records = [f"{time},{mac},{','.join(map(str, each[0, 0].real))}\n".encode() for each, time, mac in rows]
    name = {"wsr": "intel5300", "pcapng": "nexmon"}.get(kind, kind)
    return Sample(name, header, records, [each.reshape(-1, each.shape[-1]) for each in csi], times, macs)


RECORD_KINDS = ("esp32", "intel5300", "wsr", "atheros", "feitcsi", "nexmon", "pcapng")
KINDS = (*RECORD_KINDS, "array", "table")
