"""Where a capture's bytes come from: a path, a URI or an upload, perhaps compressed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pyarrow as pa

from csiray import storage
from csiray.captures import unpack
from csiray.errors import InputError

Input = storage.PathLike | bytes | bytearray | memoryview


@dataclass(frozen=True)
class Origin:
    """A file's path, or the name and content of an upload."""

    name: str
    data: bytes | None = None

    @classmethod
    def of(cls, capture: Input, name: str | None = None) -> "Origin":
        if isinstance(capture, bytes | bytearray | memoryview):
            return cls(name or "the uploaded capture", bytes(capture))
        return cls(storage.absolute(capture))

    def open(self) -> pa.NativeFile:
        return storage.open_input(self.name) if self.data is None else pa.BufferReader(self.data)

    def derive(self, make_chunks: Callable[[], Iterator[bytes]], *settings: object) -> pa.NativeFile:
        """Bytes made from this capture, open for random access."""
        if self.data is not None:
            return unpack.in_memory(make_chunks())
        status = storage.info(self.name)
        return unpack.on_disk(storage.key_of(self.name, status.size, status.mtime_ns, *settings), make_chunks)


@contextmanager
def open_plain(origin: Origin, *, mapped: bool = False) -> Iterator[pa.NativeFile]:
    """The unpacked bytes. An InputError raised while they are open gains the capture's name.

    `mapped` is for callers that keep all of the file: it spares a local one a copy.
    """
    with ExitStack() as stack:
        file = stack.enter_context(origin.open())
        try:
            if unpack.is_packed(file.read_at(8, 0)):
                packed = file
                file = stack.enter_context(origin.derive(lambda: unpack.plain_chunks(packed)))
            elif mapped and origin.data is None and not storage.is_uri(origin.name):
                file = stack.enter_context(pa.memory_map(origin.name))
            yield file
        except InputError as error:
            raise InputError(f"{origin.name}: {error}") from error
        except OSError as error:
            raise storage.unreadable(origin.name, error) from error
