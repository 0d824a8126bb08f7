"""An open capture: its plain bytes, with the reader that understands them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import astuple

import numpy as np
import pyarrow as pa

from csiray import storage
from csiray.captures import formats
from csiray.captures.options import Options
from csiray.captures.origin import Origin, open_plain
from csiray.captures.records import Reader, as_data

_HEAD_BYTES = 1 << 20
# An object store charges a round trip for each read.
_REMOTE_READ_BYTES = 16 << 20


class Source:
    def __init__(self, file: pa.NativeFile, reader: Reader, read_ahead: int) -> None:
        self.reader = reader
        self.size: int = file.size()
        self._file, self._read_ahead = file, read_ahead
        self._start, self._held = 0, as_data(b"")

    def read(self, offset: int, size: int) -> np.ndarray:
        """Up to `size` bytes, which stay valid after later reads."""
        size = min(size, self.size - offset)
        if size <= 0:
            return self._held[:0]
        if offset < self._start or offset + size > self._start + len(self._held):
            self._file.seek(offset)
            wanted = min(max(size, self._read_ahead), self.size - offset)
            self._start, self._held = offset, as_data(self._file.read_buffer(wanted))
        return self._held[offset - self._start :][:size]


@contextmanager
def open_source(
    origin: Origin, options: Options, *, reader_name: str | None = None, mapped: bool = False
) -> Iterator[Source]:
    with open_plain(origin, mapped=mapped) as file, ExitStack() as stack:
        name = options.format or reader_name
        reader = formats.named(name) if name else formats.recognise(file.read_at(_HEAD_BYTES, 0))
        if convert := reader.convert:
            container = file
            file = stack.enter_context(origin.derive(lambda: convert(container, options), astuple(options)))
        yield Source(file, reader, _REMOTE_READ_BYTES if storage.is_uri(origin.name) else 0)
