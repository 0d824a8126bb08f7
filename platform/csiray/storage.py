"""Files by local path or `pyarrow.fs` URI. Every path in csiray is a string that goes through here."""

import json
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs

from csiray.errors import DamagedError, InputError

PathLike = str | os.PathLike[str]
Item = TypeVar("Item")
Result = TypeVar("Result")

_REQUESTS_AT_A_TIME = 32


def is_uri(path: PathLike) -> bool:
    return "://" in os.fspath(path)


def absolute(path: PathLike) -> str:
    """The form of `path` that means the same in every process, whatever its working folder."""
    if not is_uri(path):
        return os.path.abspath(os.path.expanduser(path))
    if secret := re.match(r"[^/]+//([^/:]*:[^@?]+)@", os.fspath(path)):
        raise InputError(
            f"{os.fspath(path).replace(secret[1], '...')}: a secret in a URI would be stored with the run and shown "
            "in messages. Give it through the environment, as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    return os.fspath(path)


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
    uri = urlsplit(absolute(path), allow_fragments=False)
    try:
        filesystem, root = _filesystem(f"{uri.scheme}://{uri.netloc}/" + (uri.query and f"?{uri.query}"))
    except OSError as error:
        # Arrow asks the store for a bucket's region.
        raise OSError(f"{path}: cannot reach this storage ({error}).") from error
    except pa.ArrowException as error:
        raise InputError(f"{path}: not a URI that pyarrow opens ({error}).") from error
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
        raise unreadable(path, error) from error


def unreadable(path: PathLike, error: OSError) -> Exception:
    """A store that does not answer is no fault of the input, and a run waits for it to come back."""
    return (OSError if is_uri(path) else InputError)(f"{path}: cannot be read ({error}).")


@contextmanager
def open_output(path: PathLike) -> Iterator[pa.NativeFile]:
    """Open a file for writing. It appears whole or not at all.

    An object is uploaded once it is complete, since Arrow commits what a stream holds even after an error.
    """
    filesystem, inner = resolve(path)
    local = isinstance(filesystem, fs.LocalFileSystem)
    partial = Path(f"{inner if local else Path(tempfile.gettempdir(), 'csiray')}.{uuid.uuid4().hex}.partial")
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        with pa.OSFile(str(partial), "wb") as stream:
            yield stream
        if local:
            partial.replace(inner)
        else:
            fs.copy_files(str(partial), inner, destination_filesystem=filesystem)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise OSError(f"{path}: cannot be written ({cause}).") from error
    finally:
        with suppress(OSError):
            partial.unlink()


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
        raise DamagedError(f"{path}: damaged ({error}). Delete it and run the command again.") from error


def read_versioned(path: PathLike, newest: int) -> dict[str, Any]:
    """Read a manifest, refusing one that a later release wrote or that differs from its digest."""
    manifest = read_json(path)
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path}: not written by csiray: it has no format_version.")
    if version > newest:
        raise InputError(f"{path}: has format {version}, and this csiray reads up to {newest}. Upgrade it.")
    if manifest.pop("digest", None) not in (None, key_of(manifest)):
        raise DamagedError(f"{path}: altered since csiray wrote it. Copy it again, or delete it and rerun.")
    return manifest


def write_versioned(path: PathLike, manifest: dict[str, Any]) -> None:
    # Keys that are numbers sort differently once they have been read back as text.
    write_json(path, manifest | {"digest": key_of(json.loads(json.dumps(manifest)))})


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
    filesystem, inner = resolve(path)
    with suppress(FileNotFoundError):
        filesystem.delete_file(inner)


def concurrently(request: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map`, a few at a time, since an object store takes a round trip for each small file."""
    with ThreadPoolExecutor(_REQUESTS_AT_A_TIME) as pool:
        for start in range(0, len(items), _REQUESTS_AT_A_TIME):
            yield from pool.map(request, items[start : start + _REQUESTS_AT_A_TIME])


def key_of(*inputs: Any) -> str:
    """A short name for a piece of work, from its JSON-serialisable inputs."""
    return sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]
