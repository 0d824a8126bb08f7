"""Which column of an ESP32 row holds what: by the header if there is one, else by the number of columns."""

import re
from functools import lru_cache

import numpy as np

from csiray.captures.formats import esp32_rows as rows
from csiray.errors import InputError

NO_HOST_TIME = "none"

_RADIO = (
    "mac rssi rate sig_mode mcs bandwidth smoothing not_sounding aggregation stbc fec_coding sgi noise_floor "
    "ampdu_cnt channel secondary_channel local_timestamp ant sig_len rx_state"
)
_WIFI_6_RADIO = "mac rssi rate noise_floor fft_gain agc_gain channel local_timestamp sig_len rx_state"
# A logging script may put the host's time at either end.
_STOCK = [
    tuple(f"before type {columns} data after".split())
    for columns in (
        f"role {_RADIO} real_time_set real_timestamp len",  # ESP32-CSI-Tool
        f"id {_RADIO} len first_word",  # esp-csi
        f"id {_WIFI_6_RADIO} len first_word",  # esp-csi on C5, C6 and C61
        f"id timestamp taget_seq taget {_RADIO} agc_gain fft_gain len first_word",  # esp-radar
        f"id timestamp taget_seq taget {_RADIO} len first_word",  # esp-radar before it printed gains
    )
]
_SYNONYMS = {
    "cwb": "bandwidth",
    "channel_primary": "channel",
    "channel_secondary": "secondary_channel",
    "first_word_invalid": "first_word",
    "rx_format": "rx_state",
    "seq": "id",
    "sequence": "id",
    "csi_data": "data",
    "csi": "data",
    "csi_len": "len",
}
_FIELDS = {
    "mac": rows.MAC,
    "rssi": rows.RSSI,
    "local_timestamp": rows.DEVICE_US,
    "secondary_channel": rows.SECONDARY,
    "bandwidth": rows.BANDWIDTH,
    "sig_len": rows.SIG_LEN,
    "len": rows.LENGTH,
    "first_word": rows.FIRST_WORD,
}
_NEVER_HOST_TIME = {name for names in _STOCK for name in names} - {"before", "after", "timestamp"}


@lru_cache(maxsize=1024)
def _canonical(name: str) -> str:
    name = re.sub(r"[\s-]+", "_", name.strip(" \t\r\n\"'#\ufeff").lower())
    return _SYNONYMS.get(name, name)


def parse_header(line: bytes) -> tuple[tuple[str, ...], int] | None:
    """The column names and the separator, if this line is a header."""
    if b"rssi" not in line.lower():
        return None
    content = line.decode(errors="replace")
    separator = max(",;\t|", key=content.count)
    names = [_canonical(name) for name in content.split(separator)]
    if "data" not in names or "rssi" not in names or len(names) > rows.MOST_COLUMNS // 2:
        return None
    # After a reboot the header follows whatever was on the line.
    if names[0].endswith("type") and "type" not in names:
        names[0] = "type"
    return tuple(names), ord(separator)


def _dialect(names: tuple[str, ...], time: str | int | None) -> np.ndarray:
    distance = {name: column - names.index("data") for column, name in reversed(list(enumerate(names)))}
    dialect = np.zeros(rows.DIALECT_WIDTH, np.int64)
    for name, field in _FIELDS.items():
        dialect[field] = distance.get(name, 0)
    dialect[rows.MARKER], dialect[rows.LINE_START] = distance.get("type", 0), distance[names[0]]
    dialect[rows.IS_WIFI_6] = "fft_gain" in names and "secondary_channel" not in names
    if time == NO_HOST_TIME:
        times = []
    elif time is None:
        times = [name for name in names if name not in _NEVER_HOST_TIME]
        times.sort(key=lambda name: not re.search("time|date", name))
    else:
        times = [names[time] if isinstance(time, int) and 0 <= time < len(names) else _canonical(str(time))]
        if times[0] not in names:
            raise InputError(f"has no column {time!r} to take the time from. Use one of {', '.join(names)}.")
    for slot, name in zip(range(rows.TIMES, rows.DIALECT_WIDTH), times, strict=False):
        dialect[slot] = distance[name]
    return dialect


@lru_cache(maxsize=64)
def dialects(header: tuple[str, ...] | None, time: str | int | None) -> np.ndarray:
    """The dialects to try on each row, in order. `time` names the header's column of host times."""
    stock = np.array([_dialect(names, time if time == NO_HOST_TIME else None) for names in _STOCK])
    # Without a header only the marker tells where a row begins. No line starts after its list.
    stock[:, rows.LINE_START] = 1
    return np.vstack([_dialect(header, time), stock]) if header else stock
