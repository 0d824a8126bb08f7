"""Finding the captures that a pattern names, and grouping them into recordings."""

import re
from collections import defaultdict
from dataclasses import dataclass

from csiray import storage
from csiray.config.data import DataConfig
from csiray.errors import InputError

_TOKEN = re.compile(r"(\{\w+\}|\*)")


@dataclass(frozen=True)
class CaptureFile:
    path: str
    station: str | None
    """The file's `{station}`, if the pattern has that field."""


@dataclass(frozen=True)
class Recording:
    """Captures and labels taken together, on one time axis."""

    name: str
    fields: dict[str, str]
    captures: tuple[CaptureFile, ...]
    labels_path: str | None


def natural_order(text: str) -> list[str | int]:
    """A sort key under which `run2` comes before `run10`."""
    return [int(part) if position % 2 else part for position, part in enumerate(re.split(r"(\d+)", text))]


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A `{field}` or `*` matches within one path part, and a repeated field matches the same text."""
    pieces, seen = [], set()
    for position, piece in enumerate(_TOKEN.split(pattern.replace("\\", "/").removeprefix("./"))):
        if position % 2 == 0:
            pieces.append(re.escape(piece))
        elif piece == "*":
            pieces.append("([^/]*?)")
        else:
            pieces.append(f"(?P={piece[1:-1]})" if piece in seen else f"(?P<{piece[1:-1]}>[^/]+?)")
            seen.add(piece)
    try:
        return re.compile("".join(pieces), re.IGNORECASE)
    except re.error as error:
        raise InputError(f"{pattern}: a field's name must start with a letter ({error}).") from None


def find_recordings(data: DataConfig) -> list[Recording]:
    """The recordings below `data.root` in natural order: files that agree in all but their `{station}`."""
    root = str(data.root)
    names = sorted((name for name in storage.walk(root) if not is_hidden(name)), key=natural_order)
    if not names:
        raise InputError(f"{root}: no such folder, or it is empty. Set data.root to the captures' folder.")
    pattern = compile_pattern(data.captures)
    matches = [match for name in names if (match := pattern.fullmatch(name))]
    labels = [_labels_name(data, match.groupdict()) for match in matches]
    label_files = {name.lower() for name in labels if name}
    groups: defaultdict[tuple[str, ...], list[tuple[re.Match[str], str | None]]] = defaultdict(list)
    for match, labels_name in zip(matches, labels, strict=True):
        if match.string.lower() not in label_files:
            station_group = pattern.groupindex.get("station")
            key = tuple(text for group, text in enumerate(match.groups(), 1) if group != station_group)
            groups[key].append((match, labels_name))
    if not groups:
        raise InputError(
            f"{root}: no file matches data.captures {data.captures!r}. Its files include: {', '.join(names[:3])}."
        )
    spelled = {name.lower(): name for name in names} | {name: name for name in names}
    recordings = []
    for key, members in groups.items():
        match, labels_name = members[0]
        if labels_name:
            labels_name = spelled.get(labels_name, spelled.get(labels_name.lower(), labels_name))
        recordings.append(
            Recording(
                name="/".join(key) or data.captures,
                fields={name: text for name, text in match.groupdict().items() if name != "station"},
                captures=tuple(
                    CaptureFile(storage.join(root, file.string), file.groupdict().get("station")) for file, _ in members
                ),
                labels_path=labels_name and storage.join(root, labels_name),
            )
        )
    return recordings


def station_in_name(pattern: str, path: str) -> str | None:
    """The `{station}` of a new file, if the end of its path is named as the pattern has it."""
    parts = pattern.replace("\\", "/").split("/")
    first = next((at for at, part in enumerate(parts) if "{station}" in part), None)
    if first is None:
        return None
    tail = "/".join(path.replace("\\", "/").split("/")[first - len(parts) :])
    match = compile_pattern("/".join(parts[first:])).fullmatch(tail)
    return match and match["station"]


def recording_of(pattern: str, path: str, station: str | None) -> str:
    """What the new files of one recording have in common: their path but for the station, if it names that."""
    return "".join(path.rsplit(station, 1)) if station and station_in_name(pattern, path) == station else ""


def is_hidden(name: str) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in name.split("/"))


def _labels_name(data: DataConfig, fields: dict[str, str]) -> str | None:
    if data.labels is None:
        return None
    try:
        return data.labels.path.replace("\\", "/").removeprefix("./").format_map(fields)
    except (KeyError, ValueError) as error:
        raise InputError(
            f"data.labels.path {data.labels.path!r}: {error} is not a field of data.captures. "
            f"Its fields are: {', '.join(fields) or 'none'}."
        ) from None
