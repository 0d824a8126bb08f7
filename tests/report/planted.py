"""Small recordings as plain arrays, in which each station is as useful as a test wants."""

import numpy as np
from tests.local import TINY

STATIONS = ("=SUM(A1)", "$\\bad{$ 50%", "<script>x</script>", "[a;b] & c")
TARGET = "$x^^2$"
_RATE_HZ, _SECONDS, _SUBCARRIERS = 10, 60, 8


def track_config(folder, strengths, target="x", **settings):
    """`strengths` maps each station's name to how strongly the position shows in its amplitudes."""
    random = np.random.default_rng(0)
    time = np.arange(_RATE_HZ * _SECONDS) / _RATE_HZ
    position = np.sin(2 * np.pi * time / 4.3)
    folder.mkdir(parents=True, exist_ok=True)
    for number, strength in enumerate(strengths.values()):
        signal = strength * np.outer(position, np.linspace(-1, 1, _SUBCARRIERS))
        np.save(folder / f"s{number}.npy", 10 + signal + 0.5 * random.standard_normal(signal.shape))
    np.savetxt(folder / "labels.csv", np.c_[time, position], delimiter=",", header="time,x", comments="")
    data = {
        "root": str(folder),
        "captures": "{station}.npy",
        "stations": {name: f"s{number}" for number, name in enumerate(strengths)},
        "array": {"axes": ["time", "subcarrier"], "rate_hz": _RATE_HZ},
        "clock": "first_frame",
        "labels": {"path": "labels.csv", "time": "time", "time_unit": "s", "targets": {target: "x"}},
        "window": {"width_s": 0.3, "labeled_hz": 5, "unlabeled_hz": 5},
    }
    return {"data": data, "params": TINY, "seeds": [0], "sweep": {"trials": 0}} | settings


def clip_config(folder, classes, trials=6, **settings):
    """One station, and a frequency for each class."""
    random = np.random.default_rng(0)
    for number, name in enumerate(classes, 1):
        (folder / name).mkdir(parents=True)
        for trial in range(trials):
            wave = np.sin(0.05 * number * np.arange(64))[:, None]
            np.save(folder / name / f"{trial}.npy", 10 + wave + random.standard_normal((64, 16)))
    data = {
        "root": str(folder),
        "captures": "{label}/{trial}.npy",
        "array": {"axes": ["time", "subcarrier"]},
        "clip": {"length": 64, "average": 2, "dwt_levels": 1},
        "split": {"by": "shuffle", "folds": 2, "validation": 0.34},
    }
    params = TINY | {"train": {"epochs": 1, "batch_size": 8, "min_steps": 1}}
    return {"data": data, "params": params, "seeds": [0], "sweep": {"trials": 0}} | settings
