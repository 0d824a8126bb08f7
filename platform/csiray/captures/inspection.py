"""What is in a capture, as data for scripts, as text for people, and as a picture."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import numpy as np

from csiray import storage
from csiray.captures.blocks import frame_heads
from csiray.captures.clocks import CLOCKS
from csiray.captures.index import index_capture
from csiray.captures.layout import choose_layout
from csiray.captures.options import DEFAULTS, Options
from csiray.captures.origin import Input
from csiray.captures.records import NO_TIME, Scan, groups, link_name

# A gap is a silence of this many typical intervals, and of at least this long.
_GAP_INTERVALS, _GAP_S = 10, 0.5
_MOST_STATIONS_SHOWN = 20
_MEANINGS = {
    "not_csi": "lines or packets that are not CSI",
    "truncated": "cut off by the end of the file, which is normal",
    "damaged": "stretches of damaged bytes",
    "malformed": "rows that are cut or garbled",
    "bad_field": "rows with an unreadable MAC or number",
    "unknown_columns": "rows with too many or too few columns",
    "count_mismatch": "rows with a wrong number of values",
    "bad_timestamp": "records whose time is missing or far from their neighbours'",
    "frame_type": "frames of a type that was not asked for",
}


def describe(path: Input, options: Options = DEFAULTS, *, name: str | None = None) -> dict[str, Any]:
    """A summary that JSON can hold. `stations` counts records, and `links` has each station's details."""
    survey = _Survey()
    index = index_capture(path, options, name=name, visit=survey.add)
    clock = next(iter(index.clocks), None)
    spans = [link.span_ns[clock] for link in index.links.values() if clock in link.span_ns]
    first, last = (min(span[0] for span in spans), max(span[1] for span in spans)) if spans else (None, None)
    layout = choose_layout(index.links.values()) if index.records else None
    return {
        "path": index.path if isinstance(path, bytes | bytearray | memoryview) else str(path),
        "format": index.format,
        "records": index.records,
        "frames": sum(link.frames for link in index.links.values()),
        "rejected": index.rejected,
        "stations": {link_name(sender): count for sender, count in survey.records.most_common()},
        "duration_s": 0.0 if first is None or last is None else (last - first) / 1e9,
        "clocks": list(index.clocks),
        "start_ns": first,
        "reboots": index.reboots,
        "shapes": dict(survey.shapes.most_common()),
        "layout": layout and {"antennas": len(layout.antennas), "subcarriers": len(layout.subcarriers)},
        "links": survey.links(clock or "host"),
    }


class _Survey:
    """What the index does not keep: records by station and by shape, and each frame's time and RSSI."""

    def __init__(self) -> None:
        self.records, self.shapes = Counter[int](), Counter[str]()
        self._columns: dict[str, list[np.ndarray]] = {name: [] for name in ("transmitter", "rssi", *CLOCKS)}

    def add(self, scan: Scan) -> None:
        keys, senders = (np.unique(scan.records[name], return_counts=True) for name in ("shape", "transmitter"))
        for key, count in zip(*map(np.ndarray.tolist, keys), strict=True):
            self.shapes[f"{len(scan.shapes[key].antennas)} x {scan.shapes[key].bins}"] += count
        self.records.update(dict(zip(*map(np.ndarray.tolist, senders), strict=True)))
        heads = frame_heads(scan.records)
        for name, parts in self._columns.items():
            parts.append(heads[name].copy())

    def links(self, clock: str) -> dict[str, dict[str, Any]]:
        """Each station's details, the busiest first."""
        if not self.records:
            return {}
        senders, time_ns, rssi = (np.concatenate(self._columns[name]) for name in ("transmitter", clock, "rssi"))
        details = {sender: _details(time_ns[own], rssi[own]) for sender, own in groups(senders)}
        return {link_name(sender): details[sender] for sender, _ in self.records.most_common()}


def _details(time_ns: np.ndarray, rssi: np.ndarray) -> dict[str, Any]:
    time_ns, frames, rssi = time_ns[time_ns != NO_TIME], len(time_ns), rssi[np.isfinite(rssi)]
    intervals_s = np.diff(np.sort(time_ns)) / 1e9
    duration_s = float(intervals_s.sum())
    typical_s = np.median(intervals_s) if len(intervals_s) else 0
    return {
        "frames": frames,
        "rate_hz": round(len(intervals_s) / duration_s, 3) if duration_s else None,
        "gaps": int((intervals_s > max(_GAP_S, _GAP_INTERVALS * typical_s)).sum()),
        "longest_gap_s": round(float(intervals_s.max()), 6) if len(intervals_s) else None,
        "out_of_order": int((np.diff(time_ns) < 0).sum()),
        "rssi_dbm": round(float(np.median(rssi)), 1) if len(rssi) else None,
    }


def render(description: dict[str, Any]) -> str:
    """The result of `describe` as plain text."""
    facts = [("format", description["format"]), ("records", f"{description['records']:,}")]
    if description["records"]:
        facts += _content_facts(description)
    else:
        facts[1] = ("records", "0: no CSI was recorded. Check that frames reached the receiver.")
    for number, (reason, count) in enumerate(description["rejected"].items()):
        meaning = f" ({_MEANINGS[reason]})" if reason in _MEANINGS else ""
        facts.append(("" if number else "skipped", f"{count:,} {reason}{meaning}"))
    lines = [description["path"], *(f"  {label:9}{value}" for label, value in facts)]
    return "\n".join([*lines, *_station_lines(description["links"])])


def _content_facts(description: dict[str, Any]) -> list[tuple[str, str]]:
    facts = []
    if description["frames"] != description["records"]:
        facts.append(("frames", f"{description['frames']:,}"))
    if clocks := description["clocks"]:
        time = f"{description['duration_s']:,.2f} s on the {clocks[0]} clock"
        if description["start_ns"] >= 10**18:
            start = datetime.fromtimestamp(description["start_ns"] // 10**9, UTC)
            time += f", from {start:%Y-%m-%d %H:%M:%S} UTC"
        facts.append(("time", time + "".join(f"; there is also a {clock} clock" for clock in clocks[1:])))
    else:
        facts.append(("time", "none: give `time` or `rate_hz` to make windows"))
    if description["reboots"]:
        facts.append(("reboots", f"{description['reboots']}: device time is continued across them by a guess"))
    stored = ", ".join(f"{shape} ({count:,})" for shape, count in description["shapes"].items())
    used = "{antennas} x {subcarriers}".format(**description["layout"])
    return [*facts, ("stored", f"{stored} antennas x bins"), ("used", f"{used} antennas x subcarriers")]


def _station_lines(links: dict[str, dict]) -> list[str]:
    if not links:
        return []
    columns = {
        "frames": "{:,}",
        "rate_hz": "{:,.1f}",
        "gaps": "{:,}",
        "longest_gap_s": "{:,.2f}",
        "out_of_order": "{:,}",
        "rssi_dbm": "{:.0f}",
    }
    rows = [["station", *columns]]
    for station, link in list(links.items())[:_MOST_STATIONS_SHOWN]:
        cells = ["-" if link[key] is None else form.format(link[key]) for key, form in columns.items()]
        rows.append([station or "(no MAC)", *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    hidden = len(links) - _MOST_STATIONS_SHOWN
    return ["", *lines, *([f"  and {hidden:,} more, which --json lists"] if hidden > 0 else [])]


def plot(paths: Iterable[storage.PathLike], out: storage.PathLike, options: Options = DEFAULTS) -> None:
    """Draw each capture's amplitudes and frame rates over time, in the picture format that `out` ends in."""
    # Matplotlib takes longer to import than a small capture takes to describe.
    from csiray.captures.plotting import draw

    draw([index_capture(path, options) for path in paths], out)
