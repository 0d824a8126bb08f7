"""The table of readers. A format is one file here and one entry below."""

import re
from pkgutil import resolve_name

from csiray.captures.formats import array, atheros, esp32, feitcsi, intel, nexmon
from csiray.captures.records import Reader
from csiray.errors import InputError

# In the order of trial: formats with a magic number, then those that must be searched for.
READERS = {
    reader.name: reader
    for reader in (
        nexmon.READER,
        array.READER,
        esp32.READER,
        intel.READER,
        atheros.READER,
        feitcsi.READER,
        array.TEXT_READER,
    )
}

_REFUSED = {
    rb".{4}\x15\x03\x15\x20": (
        "is a PicoScenes capture, which csiray does not read. "
        "Export it with the PicoScenes toolbox to .mat or .npz, and read that as an array."
    ),
    rb".{257}ustar": "is a tar archive. Unpack it and name the captures inside.",
    rb"\Z": "is empty. Check that the capture tool wrote to it.",
    rb"version https://git-lfs": "is a Git LFS pointer, not the data. Fetch it with `git lfs pull`.",
}


def recognise(head: bytes) -> Reader:
    """The reader for a file that begins with `head`."""
    for pattern, refusal in _REFUSED.items():
        if re.match(pattern, head, re.DOTALL):
            raise InputError(refusal)
    for reader in READERS.values():
        if reader.recognise(head):
            return reader
    raise InputError(
        f"is no CSI capture in a known format ({', '.join(READERS)}); it begins with {head[:24]!r}. "
        "Check the path, or name a reader with the `format` option."
    )


def named(name: str) -> Reader:
    """A reader from the table, or a user's own by the import path `package.module:READER`."""
    if name in READERS:
        return READERS[name]
    if ":" not in name:
        raise InputError(f"format {name!r} is unknown. Use {', '.join(READERS)} or package.module:READER.")
    try:
        reader = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"format {name!r} cannot be imported ({error}). Check the import path.") from error
    if not isinstance(reader, Reader):
        raise InputError(f"format {name!r} is a {type(reader).__name__}. Name a csiray.captures.Reader.")
    return reader
