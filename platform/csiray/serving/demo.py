"""What `csiray live` shows: a small model of a simulated office, and a stretch that it was not trained on."""

import json
import subprocess
import sys

from csiray import storage
from csiray.errors import InputError

_CONFIG = {
    "data": {
        "simulate": {"scene": "office", "seconds": 240},
        "captures": "csi.csv",
        "labels": {"path": "positions.csv"},
        "window": {"width_s": 1, "labeled_hz": 10, "unlabeled_hz": 10},
    },
    "methods": ["fusion"],
    "seeds": [0],
    "sweep": {"trials": 0},
    "compute": {"workers": 1},
}
# The test split is the last 15% of the recording.
_UNSEEN_SHARE = 0.14


def prepare_demo(out: str) -> str:
    """Train into the run `out`, unless that was done before. Returns the capture to replay."""
    unseen, config = storage.join(out, "unseen.csv"), storage.join(out, "demo.yaml")
    if storage.exists(unseen):
        return unseen
    if storage.walk(out) and not storage.exists(config):
        raise InputError(f"{out}: holds something else. Give --out an empty folder.")
    storage.write_bytes(config, json.dumps(_CONFIG).encode())
    # In a process of its own, since Ray reads the settings for serving only once, on import.
    command = [sys.executable, "-c", "from csiray.cli import main; main()", "run", config, "--out", out]
    if subprocess.run([*command, "--address", "local"], stdout=subprocess.DEVNULL).returncode:
        raise InputError("The demo's training failed, for the reason above.")
    capture = next(name for name in storage.walk(out) if name.endswith("/csi.csv"))
    header, *rows = storage.read_bytes(storage.join(out, capture)).splitlines(keepends=True)
    storage.write_bytes(unseen, b"".join([header, *rows[-int(len(rows) * _UNSEEN_SHARE) :]]))
    return unseen
