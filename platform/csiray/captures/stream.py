"""Frames from a live source, by the same readers as for files."""

import time
from collections import Counter

import numpy as np

from csiray.captures import formats
from csiray.captures.blocks import Tally, frame_heads
from csiray.captures.clocks import CLOCKS
from csiray.captures.formats import esp32, nexmon
from csiray.captures.frames import FrameBuffer, Frames
from csiray.captures.layout import Layout
from csiray.captures.options import DEFAULTS, Options
from csiray.captures.records import NO_TIME, Scan, as_data
from csiray.errors import InputError


class StreamDecoder:
    """Decodes ESP32 serial text cut anywhere, or Nexmon UDP payloads, one for each call of `feed`.

    On the host clock, a frame that carries no time of its own gets the time when it was fed.
    Bytes in any other format can be fed in pieces too, if `options.format` names it.
    """

    def __init__(self, layout: Layout, options: Options = DEFAULTS, *, clock: str = "host") -> None:
        if clock not in CLOCKS:
            raise InputError(f"clock {clock!r} is unknown. Use {' or '.join(CLOCKS)}.")
        self._layout, self._options, self._clock = layout, options, clock
        self._reader = formats.named(options.format) if options.format else None
        if self._reader and self._reader.convert:
            raise InputError(f"format {options.format!r} cannot be streamed. Read it as a file.")
        self._tally = Tally()
        self._pending, self._state = b"", None
        self.refusal: str | None = None
        """Why the latest records could not be read, and the remedy. None once frames come."""

    @property
    def rejected(self) -> Counter[str]:
        """What was not CSI so far, by reason."""
        return +self._tally.rejected

    def feed(self, data: bytes, time_ns: int | None = None) -> Frames:
        """The frames that `data` completes. `time_ns` is when it arrived, by default now."""
        time_ns = time.time_ns() if time_ns is None else time_ns
        if self._reader in (None, nexmon.READER) and nexmon.is_payload(data):
            if self._clock != "host":
                raise InputError("Nexmon packets have no device clock. Use the host clock.")
            if self._reader is None:
                self._reader, self._pending, self._state = nexmon.READER, b"", None
            scan = self._scan_datagram(nexmon.as_pcap_record(data, time_ns))
        elif self._reader is nexmon.READER:
            self._tally.rejected["not_csi"] += 1
            return FrameBuffer(self._layout, 0).frames()
        else:
            scan = self._scan_bytes(data)
        self._tally.rejected.update(scan.rejected)
        self.refusal = None if len(scan.records) else scan.refusal or self.refusal
        host = scan.records["host"]
        host[host == NO_TIME] = time_ns
        self._tally.admit(scan, None, (self._reader or esp32.READER).wrap_ns, self._options)
        wanted = frame_heads(scan.records)[self._clock] != NO_TIME
        buffer = FrameBuffer(self._layout, len(wanted))
        buffer.add(scan, self._clock, wanted)
        return buffer.frames()

    def _scan_bytes(self, data: bytes) -> Scan:
        held = self._pending + data
        scan = (self._reader or esp32.READER).scan(as_data(held), False, self._state, self._options)
        self._pending, self._state = held[scan.consumed :], scan.state
        if len(scan.records):
            self._reader = self._reader or esp32.READER
        return scan

    def _scan_datagram(self, record: bytes) -> Scan:
        """A frame is given out as soon as it has the layout's antennas, without waiting for the next one."""
        held = self._pending + record
        scan = nexmon.READER.scan(as_data(held), True, nexmon.DATAGRAM_STATE, self._options)
        if any(scan.rejected.values()):
            # What is pending was sound when it came, so the fault is in this packet alone.
            scan.records = scan.records[:0]
            return scan
        last = np.flatnonzero(~scan.records["joined"])[-1]
        antennas = {scan.shapes[key].antennas[0] for key in scan.records["shape"][last:].tolist()}
        if antennas.issuperset(self._layout.antennas):
            self._pending = b""
        else:
            self._pending = record if last else held
            scan.records = scan.records[:last]
        return scan
