"""`csiray prepare` on the factory, beside csiread with pandas rolling means writing the same Parquet.

    python benchmarks/prepare.py FOLDER [--seconds 120 1200]

The full 1200 s takes 13 GB in FOLDER. The baseline runs at the last size only, and takes about 8 GB of memory.
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import csiread
import numpy as np
import pandas as pd
import psutil
from PIL import Image

from csiray.datasets.store import Dataset, picture_table, sample_table, write_shard
from csiray.simulate import simulate

ROWS_PER_FILE = 8192


def ours(captures, run):
    """Seconds for the whole command and for its Ray Data stages, and the peak memory of any worker."""
    command = [Path(sys.executable).with_name("csiray"), "prepare", "factory", f"data.root={captures}", "--out", run]
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess, FileNotFoundError, TypeError):
            for child in process.children(recursive=True):
                if child.name().startswith("ray::"):
                    status = Path(f"/proc/{child.pid}/status").read_text()
                    peak = max(peak, 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1]))
        time.sleep(0.25)
    seconds, log = time.perf_counter() - started, process.stderr.read()
    assert process.returncode == 0, log
    return seconds, sum(map(float, re.findall(r"done in ([\d.]+) s", log))), peak


def baseline(captures, folder, subcarriers):
    pictures = sorted((captures / "pictures").iterdir())
    first_ns, last_ns = (round(float(path.stem)) * 10**9 for path in (pictures[0], pictures[-1]))
    labeled_ns = np.arange(first_ns, last_ns, 200_000_000)
    unlabeled_ns = np.arange(first_ns, first_ns + (last_ns - first_ns) * 7 // 10, 2_000_000)
    grids = {"labeled": labeled_ns, "unlabeled": unlabeled_ns}
    features = {kind: np.empty((len(at), 9, len(subcarriers)), np.float32) for kind, at in grids.items()}
    for station, path in enumerate(sorted(captures.glob("*.pcap"))):
        capture = csiread.Nexmon(str(path), chip="43455c0", bw=80, if_report=False)
        capture.read()
        amplitude = np.abs(capture.csi[:, subcarriers])
        amplitude /= np.sqrt(np.square(amplitude).mean(axis=1, keepdims=True))
        times = pd.to_datetime(capture.sec.astype(np.int64) * 10**9 + capture.usec.astype(np.int64) * 1000)
        means = pd.DataFrame(amplitude, times).sort_index().rolling("100ms", center=True, closed="both").mean()
        for kind, at_ns in grids.items():
            nearest = means.index.searchsorted(pd.to_datetime(at_ns)).clip(max=len(means) - 1)
            features[kind][:, station] = means.to_numpy()[nearest]
    for kind, at_ns in grids.items():
        for start in range(0, len(at_ns), ROWS_PER_FILE):
            own, at = (values[start : start + ROWS_PER_FILE] for values in (features[kind], at_ns))
            table = sample_table(own, np.ones(own.shape[:2], bool), recording=0, time_ns=at, splits=[("train",)])
            write_shard(str(folder), f"{kind}{start}", lambda kind=kind, table=table: {kind: table})
    pixels = np.stack([np.asarray(Image.open(path).convert("RGB")) for path in pictures])
    write_shard(str(folder), "pictures", lambda: {"pictures": picture_table(pixels)})
    return features["labeled"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int, nargs="+", default=[120, 1200])
    arguments = parser.parse_args()
    for seconds in arguments.seconds:
        captures, run = arguments.folder / f"captures-{seconds}", arguments.folder / "run"
        if not captures.exists():
            simulate("factory", str(captures), seconds=seconds)
        shutil.rmtree(run, ignore_errors=True)
        whole, stages, peak = ours(captures, run)
        dataset = Dataset(next(run.glob("datasets/*")))
        splits = [("unlabeled", "train"), *(("labeled", split) for split in ("train", "validation", "test"))]
        counts = [dataset.manifest.counts(kind, 0, split).total() for kind, split in splits]
        size = sum(path.stat().st_size for path in captures.glob("*.pcap"))
        print(f"{seconds} s, {size / 1e9:.1f} GB: {whole:.1f} s in all, {stages:.1f} s on Ray Data, ", end="")
        print(f"{peak / 1e9:.2f} GB in a worker; unlabelled, train, validation, test: {counts}", flush=True)
    windows, subcarriers = dataset.load(None).features, list(dataset.manifest.inputs.radio.layout.subcarriers)
    shutil.rmtree(run)
    started = time.perf_counter()
    theirs = baseline(captures, run, subcarriers)
    slow = time.perf_counter() - started
    shutil.rmtree(run)
    print(f"csiread and pandas: {slow:.1f} s; ratio {slow / whole:.1f} in all, {slow / stages:.1f} on Ray Data")
    print(f"mean difference of the windows (pandas centres its own on frames): {np.abs(windows - theirs).mean():.1e}")


if __name__ == "__main__":
    main()
