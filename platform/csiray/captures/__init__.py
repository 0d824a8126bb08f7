"""From the bytes that CSI tools write to frames. `docs/captures.md` describes the formats and the rules."""

from csiray.captures.arrays import read_array
from csiray.captures.capture import Capture, read
from csiray.captures.frames import Frames, read_frames
from csiray.captures.index import CaptureIndex, index_capture
from csiray.captures.layout import Layout, Link, choose_layout
from csiray.captures.options import Options
from csiray.captures.records import NO_TIME, Reader, Scan, Shape, mac_name, mac_number, new_records
from csiray.captures.stream import StreamDecoder

__all__ = [
    "NO_TIME",
    "Capture",
    "CaptureIndex",
    "Frames",
    "Layout",
    "Link",
    "Options",
    "Reader",
    "Scan",
    "Shape",
    "StreamDecoder",
    "choose_layout",
    "index_capture",
    "mac_name",
    "mac_number",
    "new_records",
    "read",
    "read_array",
    "read_frames",
]
