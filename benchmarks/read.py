"""Each input is a real capture repeated to 100 MB, and read from the page cache on one thread. The best of 3 runs
counts. The two passes, an index and then ranges of frames, are how a dataset reads its captures. Each pass parses text.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import csiread
import numpy as np
from inputs import real
from rows import compare, figure

import csiray
from csiray.captures import choose_layout, index_capture, read_frames

PCAP_HEADER_BYTES = 24
AIMS = {"ESP32": 3}
FRAMES_PER_RANGE = 10_000
# The sample, and csiread's reader for it. Of the real ESP32 samples, csiread reads only headerless ones.
CASES: dict[str, tuple[str, Callable[..., Any]]] = {
    "ESP32": ("esp32_csi_tool/headerless.csv", csiread.ESP32),
    "Nexmon int16": ("nexmon/bcm43455c0_80.pcap", partial(csiread.Nexmon, chip="43455c0", bw=80)),
    "Nexmon float": ("nexmon/bcm4366c0_80.pcap", partial(csiread.Nexmon, chip="4366c0", bw=80)),
    "Intel 5300": ("intel5300/sample_0x1_ap.dat", partial(csiread.Intel, nrxnum=3, ntxnum=2)),
    "Atheros": ("atheros/ath_csi_1.dat", partial(csiread.Atheros, nrxnum=3, ntxnum=2, tones=56)),
}


def write_repeated(sample: Path, out: Path, size: int) -> None:
    """Repeat the sample's records. Packet times go on rising, so that time ranges mean something."""
    data = sample.read_bytes()
    header = data[:PCAP_HEADER_BYTES] if sample.suffix == ".pcap" else b""
    body = np.frombuffer(data[len(header) :], np.uint8).copy()
    seconds_at, at = [], 0
    while header and at < len(body):
        seconds_at.append(range(at, at + 4))
        at += 16 + int(body[at + 8 : at + 12].view("<u4")[0])
    with out.open("wb") as file:
        file.write(header)
        for _ in range(-(-size // len(body))):
            file.write(body)
            if header:
                seconds = body[seconds_at].view("<u4")
                body[seconds_at] = (seconds + np.ptp(seconds) + 1).view(np.uint8)


def read_ours(path: Path) -> int:
    return len(csiray.read(path).csi)


def read_theirs(path: Path, reader: Callable[..., Any]) -> int:
    capture = reader(str(path), if_report=False)
    capture.read()
    return len(capture.csi)


def read_in_ranges(path: Path) -> int:
    index = index_capture(path)
    layout, clock = choose_layout(index.links.values()), index.clocks[0]
    ((first, last),) = (link.span_ns[clock] for link in index.links.values())
    # Only the pcaps have rising times. The other files are read as one range.
    ranges = -(-index.records // FRAMES_PER_RANGE) if index.format == "nexmon" else 1
    edges = [first + (last + 1 - first) * number // ranges for number in range(ranges + 1)]
    return sum(len(read_frames(index, layout, clock=clock, start_ns=a, stop_ns=b)) for a, b in pairwise(edges))


def best_rates(path: Path, readers: list[Callable[[Path], int]], repeats: int) -> list[float]:
    """MB/s of each reader's best run. They take turns, so that a busy moment hits them alike."""
    seconds, counts = np.empty((repeats, len(readers))), set()
    for repeat in range(repeats):
        for number, reader in enumerate(readers):
            start = time.perf_counter()
            counts.add(reader(path))
            seconds[repeat, number] = time.perf_counter() - start
    if len(counts) != 1:
        raise SystemExit(f"{path.name}: the readers disagree on the number of records: {sorted(counts)}")
    return (path.stat().st_size / 1e6 / seconds.min(axis=0)).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    captures = real("captures")
    for name, (sample, peer) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, Path(sample).name)
            write_repeated(captures / sample, path, arguments.megabytes * 10**6)
            read_ours(captures / sample)
            readers = [partial(read_theirs, reader=peer), read_ours, read_in_ranges]
            theirs, ours, ranged = best_rates(path, readers, arguments.repeats)
        compare(f"`csiray.read`, {name}", ours, "csiread", theirs, "MB/s", AIMS.get(name, 2))
        figure(f"{name} in two passes", ranged, "MB/s")


if __name__ == "__main__":
    main()
