"""What the driver needs for a grid of trivial cells: `constant` at 100 grid points with 100 seeds, on 40 s of the
simulated office and an embedded Ray. The figures are the driver's own process, through to the report. The rerun finds
everything done.
"""

import argparse
import resource
import time

from inputs import scratch, simulated
from rows import figure

import csiray


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=100, help="grid points, and seeds")
    side = parser.parse_args().side
    data = {"root": str(simulated("office", 40)), "captures": "csi.csv", "labels": {"path": "positions.csv"}}
    config = {
        "data": data | {"window": {"width_s": 1, "labeled_hz": 5, "unlabeled_hz": 0}},
        "methods": ["constant"],
        "grid": {"head.trees": list(range(1, side + 1))},
        "seeds": list(range(side)),
        "evaluation": {"max_subsets": 1},
    }
    folder = scratch()
    for name in ("run", "rerun"):
        started_s, cpu_s = time.perf_counter(), time.process_time()
        cells = len(csiray.run(config, folder, address="local").manifest.cells)
        figure(f"{name} of {cells:,} cells", time.perf_counter() - started_s, "s")
        figure(f"{name} of {cells:,} cells", time.process_time() - cpu_s, "s of the driver's CPU")
    figure("the driver's peak memory", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6, "MB")


if __name__ == "__main__":
    main()
