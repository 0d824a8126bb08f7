"""Sources that produce frames as they happen: a serial port, Nexmon's UDP packets, standard input."""

import os
import select
import socket
import struct
import sys
import time
from collections.abc import Generator
from typing import BinaryIO

from csiray.captures import StreamDecoder
from csiray.captures.formats import nexmon
from csiray.captures.formats.esp32_columns import parse_header
from csiray.datasets.sources import Radio, reader_options
from csiray.errors import InputError
from csiray.live.wire import Part, as_part
from csiray.progress import say

Feed = Generator[list[Part], None, None]
"""Yields at least every `TICK_S`, if only an empty list, so that it can be stopped."""
Arrivals = Generator[tuple[bytes, int], None, None]
"""Bytes and when they came, or no bytes after a quiet tick."""

TICK_S = 0.05
_READ_BYTES = 1 << 16
_SOCKET_BYTES = 4 << 20
_REOPEN_S = 0.5
# Times in nanoseconds, and packets that start at their IP header.
_PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 0x40000, 101)


def decode(arrivals: Arrivals, radio: Radio, station: str, record: BinaryIO | None) -> Feed:
    """`record` receives a capture that reads back as the very frames that are sent."""
    decoder = StreamDecoder(radio.layout, reader_options(radio.reader))
    parts: list[Part] = []
    due_s, warned = 0.0, set()
    for data, time_ns in arrivals:
        if data:
            if record:
                record.write(_as_capture(data, time_ns, is_first=not record.tell()))
            frames = decoder.feed(data, time_ns)
            parts += [as_part(station, frames)] if len(frames) else []
            misfit = "other_layout" in frames.dropped and "lacks antennas or subcarriers that the model needs."
            if (problem := decoder.refusal or misfit) and problem not in warned:
                warned.add(problem)
                say(f"Frames are left out: {station or 'the source'} {problem}")
        if time.monotonic() >= due_s:
            if record:
                record.flush()
            yield parts
            parts, due_s = [], time.monotonic() + TICK_S
    yield parts


def _as_capture(data: bytes, time_ns: int, *, is_first: bool) -> bytes:
    if nexmon.is_payload(data):
        return _PCAP_HEADER * is_first + nexmon.as_pcap_record(data, time_ns)
    return data


def stamped_lines(arrivals: Arrivals) -> Arrivals:
    """Whole lines of ESP32 text, with the host's time added to rows that end at their list of values."""
    rest = b""
    for data, time_ns in arrivals:
        *lines, rest = (rest + data).split(b"\n")
        if len(rest) > _READ_BYTES:
            rest = b""
        yield b"".join(_stamped(line.rstrip(b"\r"), time_ns) for line in lines), time_ns
    if rest:
        yield _stamped(rest, time.time_ns()), time.time_ns()


def _stamped(line: bytes, time_ns: int) -> bytes:
    if line.rstrip().endswith((b"]", b']"')):
        return b"%b,%d.%06d\n" % (line.rstrip(), *divmod(time_ns // 1000, 10**6))
    header = parse_header(line)
    return line + (b",host_time\n" if header and header[0][-1] == "data" else b"\n")


def from_stdin() -> Arrivals:
    descriptor = sys.stdin.fileno()
    while True:
        if not select.select([descriptor], [], [], TICK_S)[0]:
            yield b"", 0
        elif data := os.read(descriptor, _READ_BYTES):
            yield data, time.time_ns()
        else:
            return


def from_udp(address: str) -> Arrivals:
    """`address` is PORT or HOST:PORT. Nexmon broadcasts, which only a socket on every interface hears."""
    host, _, port = address.rpartition(":")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _SOCKET_BYTES)
        try:
            listener.bind((host, int(port)))
        except (OSError, ValueError, OverflowError) as error:
            raise InputError(f"udp:{address}: cannot listen there ({error}). Write it like udp:5500.") from None
        listener.settimeout(TICK_S)
        say(f"Listening for Nexmon packets on UDP port {listener.getsockname()[1]}.")
        while True:
            try:
                datagram = listener.recv(_READ_BYTES)
            except TimeoutError:
                datagram = b""
            yield datagram if nexmon.is_payload(datagram) else b"", time.time_ns()


def from_serial(path: str, baud: int) -> Arrivals:
    """A device that is unplugged is opened again when it returns."""
    try:
        import serial
    except ModuleNotFoundError:
        raise InputError("Serial ports need pyserial: pip install 'csiray[serial]'.") from None
    was_open = False
    while True:
        try:
            with serial.Serial(path, baud, timeout=TICK_S) as port:
                was_open = True
                say(f"Reading {path} at {baud} baud.")
                while True:
                    yield port.read(port.in_waiting or 1), time.time_ns()
        except (OSError, ValueError) as error:
            if not was_open:
                raise InputError(f"{path}: cannot be opened ({error}). Check the cable and permissions.") from None
        time.sleep(_REOPEN_S)
        # The line that was cut must not join the first new one.
        yield b"\n", time.time_ns()
