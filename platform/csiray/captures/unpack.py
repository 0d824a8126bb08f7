"""Compressed and UTF-16 files as plain bytes, and a place to keep those for reading by ranges."""

import atexit
import bz2
import codecs
import getpass
import gzip
import lzma
import os
import re
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from csiray import storage
from csiray.errors import InputError

# Each gives a function that reads a little. Small reads lose little when the archive turns out to be cut.
_DECOMPRESSORS: dict[bytes, Callable[[Any], Callable[[int], bytes]]] = {
    rb"\x1f\x8b\x08": lambda file: gzip.GzipFile(fileobj=file, mode="rb").read1,
    rb"BZh[1-9]": lambda file: bz2.BZ2File(file).read1,
    rb"\xfd7zXZ\x00": lambda file: lzma.LZMAFile(file).read1,  # noqa: SIM115
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd").read,
}
_UTF_16 = re.compile(rb"(\xff\xfe|\xfe\xff)(?!\xbb)")
_CHUNK_BYTES = 1 << 16
# Smaller results are made again at each opening, which leaves nothing on disk.
SMALL_BYTES = 8 << 20
# An upload is not allowed to unpack without end.
UPLOAD_BYTES = 512 << 20
_STALE_S = 24 * 3600


def is_packed(head: bytes) -> bool:
    return bool(_UTF_16.match(head)) or any(re.match(magic, head) for magic in _DECOMPRESSORS)


def plain_chunks(file: pa.NativeFile) -> Iterator[bytes]:
    """The file's content, decompressed, and in UTF-8 if it has a UTF-16 byte-order mark."""
    head = file.read_at(8, 0)
    file.seek(0)
    read = next((opener(file) for magic, opener in _DECOMPRESSORS.items() if re.match(magic, head)), file.read)
    chunks = _until_cut(read)
    first = next(chunks, b"")
    chunks = chain([first], chunks)
    if _UTF_16.match(first):
        return (text.encode() for text in codecs.iterdecode(chunks, "utf-16", errors="replace"))
    return chunks


def _until_cut(read: Callable[[int], bytes]) -> Iterator[bytes]:
    """An archive that ends early is a cut capture. One that is corrupt may have given wrong bytes already."""
    try:
        while chunk := read(_CHUNK_BYTES):
            yield chunk
    except EOFError:
        return
    except (OSError, zlib.error, lzma.LZMAError) as error:
        if "Truncated compressed stream" not in str(error):
            raise InputError(f"cannot be decompressed ({error}). Copy or compress it again.") from error


def in_memory(chunks: Iterator[bytes]) -> pa.NativeFile:
    data = _take(chunks, UPLOAD_BYTES)
    if len(data) > UPLOAD_BYTES:
        raise InputError(f"unpacks to more than {UPLOAD_BYTES >> 20} MiB. Pass it as a file, or in parts.")
    return pa.BufferReader(data)


def on_disk(key: str, make_chunks: Callable[[], Iterator[bytes]]) -> pa.NativeFile:
    """The chunks as a file. A large one is written once for all of this user's processes on the machine."""
    folder = Path(tempfile.gettempdir(), f"csiray-unpacked-{_user()}")
    path = folder / key
    if _is_private(folder):
        with suppress(FileNotFoundError):
            os.utime(path)
            return pa.OSFile(str(path))
    chunks = make_chunks()
    start = _take(chunks, SMALL_BYTES)
    if len(start) <= SMALL_BYTES:
        return pa.BufferReader(start)
    try:
        _prepare(folder)
        with storage.open_output(path) as out:
            for chunk in chain([start], chunks):
                out.write(chunk)
    except OSError as error:
        raise InputError(f"cannot be unpacked to {folder} ({error}). Set TMPDIR to another folder.") from error
    atexit.register(path.unlink, missing_ok=True)
    return pa.OSFile(str(path))


def _take(chunks: Iterator[bytes], limit: int) -> bytearray:
    """Join chunks until they end or exceed the limit."""
    data = bytearray()
    while len(data) <= limit and (chunk := next(chunks, None)) is not None:
        data += chunk
    return data


def _user() -> int | str:
    return os.getuid() if os.name == "posix" else getpass.getuser()


def _is_private(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    status = folder.lstat()
    return os.name != "posix" or (status.st_uid == _user() and not status.st_mode & 0o077)


def _prepare(folder: Path) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    if not _is_private(folder):
        raise PermissionError("other users have access to it")
    # A process that was killed could not delete its own.
    for entry in folder.iterdir():
        with suppress(FileNotFoundError):
            if entry.stat().st_mtime < time.time() - _STALE_S:
                entry.unlink()
