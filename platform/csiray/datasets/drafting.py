"""`csiray init`: a first config from what a folder holds."""

import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np
import yaml

from csiray import storage
from csiray.captures import CaptureIndex, index_capture, read_array
from csiray.config.data import DataConfig
from csiray.config.labels import LabelsConfig
from csiray.datasets.labels.numbers import read_numbers, table_mark
from csiray.datasets.labels.pictures import PICTURE_SUFFIXES
from csiray.datasets.labels.table import read_table
from csiray.datasets.labels.wall_clock import fit_wall_clock
from csiray.datasets.patterns import common_pattern, pattern_for_each, usual_names
from csiray.datasets.planning import plan_dataset
from csiray.datasets.recordings import compile_pattern, find_recordings, is_hidden, natural_order
from csiray.errors import InputError
from csiray.features.windows import NS_PER_S

_TABLES = (".csv", ".tsv", ".txt", ".xlsx")
_ARRAYS = (".mat", ".npy", ".npz")
_PEOPLE = re.compile("subject|person|user|participant", re.IGNORECASE)
_FRAMES_PER_WINDOW = 10
_CLIP_STEPS = 128


def draft_config(folder: storage.PathLike, *, beside: bool = False) -> tuple[str, str | None]:
    """The YAML of a config, and what is still to be settled if it does not work as it is.

    A config that is saved `beside` the captures names no root, so a copy of the folder reads its own files.
    """
    root = storage.absolute(folder)
    names = sorted((name for name in storage.walk(root) if not is_hidden(name)), key=natural_order)
    pictures = {posixpath.dirname(name) for name in names if name.lower().endswith(PICTURE_SUFFIXES)}
    indexes = {}
    for name in names:
        if not name.lower().endswith(PICTURE_SUFFIXES + _ARRAYS):
            with suppress(InputError):
                if (index := index_capture(storage.join(root, name))).records and index.clocks:
                    indexes[name] = index
    found = list(indexes) or [name for name in names if name.lower().endswith(_ARRAYS)]
    if not found:
        raise InputError(f"{folder}: holds no captures or arrays. Try `csiray inspect` on one of its files.")
    captures = usual_names(found)
    tables = [name for name in names if name.lower().endswith(_TABLES) and name not in indexes]
    candidates = [name for name in tables if _is_table(root, name)] + sorted(pictures - {""})
    pattern = _name_fields(captures, _are_stations(captures, indexes, candidates), labeled=bool(candidates))
    data: dict[str, Any] = {"root": root, "captures": pattern}
    matches = filter(None, map(compile_pattern(pattern).fullmatch, captures))
    fields = [{name: text for name, text in match.groupdict().items() if name != "station"} for match in matches]
    if "{label}" in pattern:
        data |= _clip_settings(root, captures, indexes)
    else:
        # A table that cannot be read is still named, so that the user learns why.
        path = pattern_for_each(candidates or tables, fields) or "labels.csv"
        data["labels"] = {"path": path}
        with suppress(InputError):
            data["labels"] |= _columns(root, path.format_map(fields[0]))
            data["labels"] |= _label_clock(DataConfig.parse(data, "data"), indexes)
        data |= _window_settings([indexes[name] for name in captures if name in indexes], fields)
    notes, unsettled = _try_out(data)
    header = ["Drafted by `csiray init`. docs/config.md describes every setting.", *notes]
    saved = {name: value for name, value in data.items() if name != "root" or not beside}
    text = yaml.safe_dump({"data": saved}, sort_keys=False, allow_unicode=True)
    return "".join(f"# {' '.join(line.split())}\n" for line in header) + text, unsettled


def _is_table(root: str, name: str) -> bool:
    try:
        table = read_table(storage.join(root, name), LabelsConfig(path=name))
    except InputError:
        return False
    return table.width > 1 and any(character.isdigit() for text in table.column(0).texts for character in text)


def _are_stations(captures: list[str], indexes: dict[str, CaptureIndex], labels: list[str]) -> bool:
    """Files in one folder are stations if they were recorded at the same time, or share one set of labels."""
    folders = defaultdict(list)
    for name in captures:
        folders[posixpath.dirname(name)].append(indexes.get(name))
    together = max(folders.values(), key=len)
    if all(index and "host" in index.clocks for index in together):
        spans = [[link.span_ns["host"] for link in index.links.values()] for index in together if index]
        firsts, lasts = zip(*((min(s[0] for s in own), max(s[1] for s in own)) for own in spans), strict=True)
        return max(firsts) < min(lasts)
    return 0 < len(labels) <= len(folders)


def _name_fields(captures: list[str], stations: bool, *, labeled: bool) -> str:
    parts = common_pattern(captures)
    varying = [at for at, part in enumerate(parts) if isinstance(part, tuple)]
    folders = [at for at in varying if at < len(parts) - 1]
    names = {at: f"group{number}" if len(folders) > 1 else "group" for number, at in enumerate(folders, 1)}
    names |= {at: "subject" for at in folders[:1] if _PEOPLE.search(parts[at][0])}
    names[len(parts) - 1] = "station" if stations else "run"
    if not labeled and folders:
        names[folders[-1]] = "label"
    return "/".join(
        part if isinstance(part, str) else f"{part[0]}{{{names[at]}}}{part[1]}" for at, part in enumerate(parts)
    )


def _columns(root: str, name: str) -> dict[str, Any]:
    """A table without a header is drafted as time first, then every column that moves."""
    if not storage.info(storage.join(root, name)).is_file:
        return {}
    config = LabelsConfig(path=name)
    table = read_table(storage.join(root, name), config)
    if table.header:
        return {}
    spreads = {}
    for position in range(1, table.width):
        with suppress(InputError):
            numbers = read_numbers(table.column(position), table_mark(table, config))
            spreads[position] = np.std(numbers[~np.isnan(numbers)]) if not np.isnan(numbers).all() else 0
    if not spreads:
        return {"time": 0, "classes": table.width - 1}
    moving = [position for position, spread in spreads.items() if spread > 0]
    return {"time": 0, "targets": {f"column{position}": position for position in moving}}


def _label_clock(data: DataConfig, indexes: dict[str, CaptureIndex]) -> dict[str, str]:
    recording = find_recordings(data)[0]
    paths = {capture.path for capture in recording.captures}
    own = [index for index in indexes.values() if index.path in paths and "host" in index.clocks]
    spans = [link.span_ns["host"] for index in own for link in index.links.values()]
    if not (spans and data.labels and recording.labels_path):
        return {}
    return fit_wall_clock(recording.labels_path, data.labels, (int(np.min(spans)), int(np.max(spans))))


def _window_settings(indexes: list[CaptureIndex], fields: list[dict[str, str]]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    busiest = [max(index.links.values(), key=lambda link: link.frames) for index in indexes]
    gaps_s = [np.ptp(next(iter(link.span_ns.values()))) / NS_PER_S / link.frames for link in busiest]
    settings["window"] = {"width_s": max(0.5, round(_FRAMES_PER_WINDOW * float(np.median(gaps_s or [0])), 1))}
    by_group = defaultdict(set)
    for own in fields:
        by_group[own.get("group")].add(own.get("run"))
    if "subject" not in fields[0] and min(map(len, by_group.values())) >= 3:
        settings["split"] = {"by": "run"} | ({"within": "group"} if "group" in fields[0] else {})
    return settings


def _clip_settings(root: str, captures: list[str], indexes: dict[str, CaptureIndex]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if indexes:
        lengths = [max(link.frames for link in indexes[name].links.values()) for name in captures]
    else:
        shapes = [read_array(storage.join(root, name)).shape for name in captures[:: 1 + len(captures) // 20]]
        longest_first = np.argsort(shapes[0])[::-1]
        axes = dict(zip(longest_first.tolist(), ("time", "subcarrier", "antenna"), strict=False))
        settings["array"] = {"axes": [axes[axis] for axis in sorted(axes)]}
        lengths = [max(shape) for shape in shapes]
    length = int(np.median(lengths))
    halvings = max(round(np.log2(length / _CLIP_STEPS)), 0)
    return settings | {"clip": {"length": length, "average": 2 ** max(halvings - 2, 0), "dwt_levels": min(halvings, 2)}}


def _try_out(settings: dict[str, Any]) -> tuple[list[str], str | None]:
    """How the settings read the files, or else why they cannot."""
    try:
        data = DataConfig.parse(settings, "data")
        plan = plan_dataset(data, "strict", find_recordings(data), lambda tasks: [task() for task in tasks])
    except InputError as error:
        return [], str(error)
    targets = ", ".join(plan.target.names) or plan.target.kind
    return [f"Stations: {', '.join(plan.inputs.stations)}", f"To predict: {targets}", *plan.notes], None
