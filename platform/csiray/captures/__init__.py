"""From the bytes that CSI tools write to frames. `docs/captures.md` describes the formats and the rules.

A frame passes through these files, in this order:

    origin, unpack    a path or an upload becomes plain bytes
    source            and is matched with its reader
    formats/          which finds the records in a stretch, and their shapes (`records` is the contract)
    blocks, clocks    stretch by stretch, with times made continuous
    index             first pass: who sent what, when, and in which block
    layout, plans     the antennas and subcarriers that all frames are put on
    frames, values    second pass: a time range, decoded onto that layout

`csiray.features` makes windows of those frames. `capture` (everything, as stored), `stream` (live bytes) and
`inspection` (a summary) are other ends to the same path, and `arrays` and `tables` load what is no record stream.
"""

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
