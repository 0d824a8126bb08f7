"""Store what this version writes: `python -m tests.releases.store format-2`, when a format's version rises.

Each archive has a tiny run on simulated captures, with its dataset and bundle, a short capture, and what
the bundle predicted from it. An archive that is here is never made again.
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from tests.local import run_locally, tiny_config

import csiray
from csiray import storage
from csiray.methods.table import METHODS
from csiray.simulate import simulate

PARAMS = {
    "network": {"width": 4, "encoder_width": 4, "depth": 1},
    "pretrain": {"epochs": 1, "batch_size": 16},
    "train": {"epochs": 2, "batch_size": 8, "min_steps": 0},
    "head": {"width": 4, "trees": 2, "leaf_size": 4},
    "clip": {"width": 2},
    "fusion": {"anchors": 8},
}
WINDOW_METHODS = [name for name, method in METHODS.items() if "windows" in method.samples]
# For each scene: the run's overrides, and a capture to predict from, with its length in seconds.
SCENES = {
    "office": (
        [
            f"methods={WINDOW_METHODS}",
            "data.simulate.seconds=30",
            "data.window={labeled_hz: 3, unlabeled_hz: 1, features: [amplitude]}",
        ],
        "csi.csv",
        1,
    ),
    "factory": (
        [
            "methods=[crossl_sma,fusion]",
            "sweep.trials=2",
            "data.stations=[station1,station2]",
            "data.simulate.seconds=3",
            "data.window={unlabeled_hz: 3, features: [amplitude, deviation, phase, delay, rssi]}",
        ],
        "station2.pcap",
        1,
    ),
    "activity": (
        ["methods=[wicsnet,crossl_wicsnet]", "data.clip={dwt_levels: 6, subcarrier_average: 25}", "data.split.folds=2"],
        "subject1/station1.csv",
        5,
    ),
}


def store(scene, archive):
    overrides, capture, seconds = SCENES[scene]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        config = tiny_config(scene, params=PARAMS, evaluation={"max_subsets": 2})
        run = run_locally(config, folder / "run", overrides)
        simulate(scene, str(folder / "scene"), seconds=seconds)
        (folder / "new").mkdir()
        new = (folder / "scene" / capture).rename(folder / "new" / Path(capture).name)
        predicted = csiray.load(run).predict_captures(new)
        storage.write_table(folder / "predicted.parquet", predicted.drop_columns("source"))
        with tarfile.open(archive, "x:xz") as file:
            for part in ("run", "new", "predicted.parquet"):
                file.add(folder / part, part, filter=_stored)


def _stored(member):
    member.uname = member.gname = ""
    return None if "simulated" in Path(member.name).parts else member


if __name__ == "__main__":
    for scene in SCENES:
        store(scene, Path(__file__).with_name(f"{sys.argv[1]}-{scene}.tar.xz"))
