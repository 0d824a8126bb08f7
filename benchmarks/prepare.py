"""The whole of `csiray prepare factory`, starting Ray included, on simulated captures in the page cache: 9 stations at
500 Hz for 20 minutes. The peer reads them with csiread, takes rolling means with pandas and writes the same Parquet.
Its windows are centred on frames, and so differ a little.
"""

import argparse
import shutil
import time

import csiread
import numpy as np
import pandas as pd
from inputs import scratch, simulated
from PIL import Image
from processes import CSIRAY, run
from rows import compare, figure

from csiray.datasets.store import Dataset, picture_table, sample_table, write_shard

ROWS_PER_FILE = 8192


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
    parser.add_argument("--seconds", type=int, default=1200)
    seconds, folder, costs = parser.parse_args().seconds, scratch(), []
    # The first run compiles whatever is not yet compiled.
    for length in (5, seconds // 10, seconds):
        captures = simulated("factory", length)
        shutil.rmtree(folder)
        costs.append(run(CSIRAY, "prepare", "factory", f"data.root={captures}", "--out", folder, "--address=local"))
    dataset = Dataset(next(folder.glob("datasets/*")))
    windows, subcarriers = dataset.load(None).features, list(dataset.manifest.inputs.radio.layout.subcarriers)
    shutil.rmtree(folder)
    started = time.perf_counter()
    theirs = baseline(captures, folder, subcarriers)
    slow = time.perf_counter() - started

    _, tenth, whole = costs
    size = sum(path.stat().st_size for path in captures.glob("*.pcap"))
    compare(f"preparing the factory, {size / 1e9:.1f} GB", whole.seconds, "csiread and pandas", slow, "s", aim=5)
    figure("a worker's peak memory", whole.worker_peak_mb, "MB", at_most=1500)
    what = "ten times the duration"
    figure(what, whole.seconds / tenth.seconds, "times the time", at_most=12)
    figure(what, whole.worker_peak_mb / tenth.worker_peak_mb, "times a worker's memory", at_most=1)
    figure("mean difference from the peer's windows, whose values are near 1", np.abs(windows - theirs).mean(), "")


if __name__ == "__main__":
    main()
