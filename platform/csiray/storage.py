"""Files by local path or `pyarrow.fs` URI. Every path in csiray is a string that goes through here."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs

from csiray.errors import InputError

PathLike = str | os.PathLike[str]


def is_uri(path: PathLike) -> bool:
    return "://" in os.fspath(path)


def absolute(path: PathLike) -> str:
    """The form of `path` that means the same in every process, whatever its working folder."""
    return os.fspath(path) if is_uri(path) else os.path.abspath(os.path.expanduser(path))


def join(path: PathLike, *parts: str) -> str:
    """Append to a path, keeping a URI's query (such as `?endpoint_override=`) at the end."""
    if not is_uri(path):
        return os.path.normpath(os.path.join(path, *parts))
    base, mark, query = os.fspath(path).partition("?")
    return "/".join([base.rstrip("/"), *parts]) + mark + query


def parent(path: PathLike) -> str:
    """The folder that holds `path`."""
    if not is_uri(path):
        return os.path.dirname(absolute(path))
    base, mark, query = os.fspath(path).partition("?")
    return base.rpartition("/")[0] + mark + query


def relative(path: PathLike, folder: PathLike) -> str:
    """The part of `path` below `folder`."""
    return resolve(path)[1].removeprefix(resolve(folder)[1]).lstrip("/")


@lru_cache
def _filesystem(root_uri: str) -> tuple[fs.FileSystem, str]:
    return fs.FileSystem.from_uri(root_uri)


def resolve(path: PathLike) -> tuple[fs.FileSystem, str]:
    """The file system that holds `path`, and the path within it."""
    if not is_uri(path):
        return fs.LocalFileSystem(), absolute(path)
    uri = urlsplit(os.fspath(path), allow_fragments=False)
    try:
        filesystem, root = _filesystem(f"{uri.scheme}://{uri.netloc}/" + (uri.query and f"?{uri.query}"))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot reach this storage ({error}).") from error
    return filesystem, root.rstrip("/") + uri.path.rstrip("/")


def info(path: PathLike) -> fs.FileInfo:
    filesystem, inner = resolve(path)
    return filesystem.get_file_info(inner)


def exists(path: PathLike) -> bool:
    return info(path).type != fs.FileType.NotFound


def walk(folder: PathLike) -> dict[str, fs.FileInfo]:
    """Every file below `folder`, by its path relative to it. Empty if there is no such folder."""
    filesystem, inner = resolve(folder)
    found = filesystem.get_file_info(fs.FileSelector(inner, recursive=True, allow_not_found=True))
    return {entry.path[len(inner) :].lstrip("/"): entry for entry in found if entry.is_file}


def open_input(path: PathLike) -> pa.NativeFile:
    """Open a file for random access."""
    filesystem, inner = resolve(path)
    try:
        return filesystem.open_input_file(inner)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error}).") from error


@contextmanager
def open_output(path: PathLike) -> Iterator[pa.NativeFile]:
    """Open a file for writing. A local file appears whole or not at all, as an object in a store does."""
    filesystem, inner = resolve(path)
    if not isinstance(filesystem, fs.LocalFileSystem):
        with filesystem.open_output_stream(inner, compression=None) as stream:
            yield stream
        return
    Path(inner).parent.mkdir(parents=True, exist_ok=True)
    partial = Path(f"{inner}.{uuid.uuid4().hex}.partial")
    try:
        with filesystem.open_output_stream(str(partial), compression=None) as stream:
            yield stream
        partial.replace(inner)
    finally:
        partial.unlink(missing_ok=True)


def read_bytes(path: PathLike) -> bytes:
    with open_input(path) as file:
        return file.read()


def write_bytes(path: PathLike, data: bytes) -> None:
    with open_output(path) as file:
        file.write(data)


def read_json(path: PathLike) -> Any:
    try:
        return json.loads(read_bytes(path))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: damaged ({error}). Delete it and run the command again.") from error


def read_versioned(path: PathLike, newest: int) -> dict[str, Any]:
    """Read a manifest, refusing one that a later release wrote."""
    manifest = read_json(path)
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path}: not written by csiray: it has no format_version.")
    if version > newest:
        raise InputError(f"{path}: has format {version}, and this csiray reads up to {newest}. Upgrade it.")
    return manifest


def write_json(path: PathLike, value: Any) -> None:
    write_bytes(path, json.dumps(value, indent=1).encode())


def read_table(path: PathLike) -> pa.Table:
    from pyarrow import parquet

    with open_input(path) as file:
        return parquet.ParquetFile(file).read()


def write_table(path: PathLike, table: pa.Table) -> None:
    from pyarrow import parquet

    with open_output(path) as file:
        parquet.write_table(table, file)


def remove(path: PathLike) -> None:
    """Delete a file, if it is there."""
    if exists(path):
        filesystem, inner = resolve(path)
        filesystem.delete_file(inner)


def key_of(*inputs: Any) -> str:
    """A short name for a piece of work, from its JSON-serialisable inputs."""
    return sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]
