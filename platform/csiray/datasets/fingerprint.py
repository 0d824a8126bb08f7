"""Telling whether files have changed, or are copies of each other, without reading gigabytes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from hashlib import sha256

from pyarrow.fs import FileInfo

from csiray import storage
from csiray.config.data import DataConfig
from csiray.datasets.recordings import Recording
from csiray.errors import InputError

_END_BYTES = 16 << 10
_CHUNK_BYTES = 16 << 20
# Failed recordings hold a header or nothing, and are left out anyway.
_FEWEST_BYTES = 1024


def fingerprint(data: DataConfig, recordings: list[Recording]) -> list[tuple[str, int, int, str]]:
    """The path, size and modification time of every file that the recordings use, and a hash of some of it.

    Size and time alone can stay the same: archives and synchronisers set times, arrays have fixed sizes, and
    an object store's clock may count whole seconds. So tables of labels are hashed whole, and other local files
    at both ends. Other files in a store are not, since that would be a request each and their times cannot be set.
    """
    root = str(data.root)
    files = {storage.join(root, name): entry for name, entry in storage.walk(root).items()}
    used = {capture.path: files[capture.path] for recording in recordings for capture in recording.captures}
    tables = set()
    for path in {recording.labels_path for recording in recordings if recording.labels_path}:
        entry = files.get(path) or storage.info(path)
        if entry.is_file:
            used[path] = entry
            tables.add(path)
        else:
            used |= {storage.join(path, name): entry for name, entry in storage.walk(path).items()}
    if data.clip and data.clip.loader:
        # A loader finds its own label files, which are of the same type as the captures.
        extensions = {entry.extension for entry in used.values()}
        used |= {path: entry for path, entry in files.items() if entry.extension in extensions}
    is_local = storage.resolve(root)[0].type_name == "local"

    def content(path: str, file: FileInfo) -> bytes:
        return storage.read_bytes(path) if path in tables else _ends(path, file.size) if is_local else b""

    return sorted(
        (storage.relative(path, root), file.size, file.mtime_ns, sha256(content(path, file)).hexdigest()[:16])
        for path, file in used.items()
    )


def refuse_copies(data: DataConfig, recordings: list[Recording]) -> None:
    """A recording that is there twice, as "walk1 (copy).csv" is, could be both trained and tested on."""
    root = str(data.root)
    sizes = {storage.join(root, name): entry.size for name, entry in storage.walk(root).items()}
    # A recording's largest capture stands for it, since the logs of silent stations are all alike.
    largest = [max((capture.path for capture in one.captures), key=sizes.__getitem__) for one in recordings]
    groups = _alike([[path for path in largest if sizes[path] > _FEWEST_BYTES]], sizes.__getitem__)
    groups = _alike(groups, lambda path: sha256(_ends(path, sizes[path])).digest())
    if copies := _alike(groups, _hash):
        first, second, *_ = copies[0]
        raise InputError(
            f"{first} and {second} are the same capture, which could be both trained and tested on. Remove one. "
            f"Copies in all: {sum(len(group) - 1 for group in copies)}."
        )


def _alike(groups: Iterable[list[str]], key: Callable[[str], Hashable]) -> list[list[str]]:
    """The groups of two or more that are left once each is divided by `key`."""
    divided = defaultdict(list)
    for number, group in enumerate(groups):
        for path in group:
            divided[number, key(path)].append(path)
    return [group for group in divided.values() if len(group) > 1]


def _hash(path: str) -> bytes:
    digest = sha256()
    with storage.open_input(path) as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.digest()


def _ends(path: str, size: int) -> bytes:
    with storage.open_input(path) as file:
        return file.read_at(_END_BYTES, 0) + file.read_at(_END_BYTES, max(size - _END_BYTES, 0))
