"""An epoch of CroSSL on the simulated factory's unlabelled windows, as `csiray train` runs it on one Ray Train worker.
For the second run this script holds all but 4 GB of the memory. Ray and the worker take half of that, so the split
does not fit. The times are those of the pre-training, reading its dataset included.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import psutil
from inputs import BARELY_TRAINED, scratch, simulated
from processes import CSIRAY, run
from rows import figure

LEFT_BYTES = 4e9


def pretrain(command, folder):
    """Its weights' digest and its seconds."""
    shutil.rmtree(folder / "work", ignore_errors=True)
    run(CSIRAY, "train", *command)
    record = json.loads(next(folder.glob("work/encoders/*/manifest.json")).read_text())
    return record["weights"], record["seconds"]


def main():
    folder = scratch()
    command = ["factory", f"data.root={simulated('factory', 1200)}", "methods=[crossl_sma]", *BARELY_TRAINED]
    command += ["label_ratios=[0.01]", "compute.workers=1", "--out", folder, "--address=local"]
    run(CSIRAY, "prepare", *command)
    figure("the split", sum(part.stat().st_size for part in folder.glob("datasets/*/unlabeled/*")) / 1e9, "GB")
    weights, seconds = pretrain(command, folder)
    figure("with memory to spare", seconds, "s")
    # If the machine does run out, this process is the one to end.
    Path("/proc/self/oom_score_adj").write_text("1000")
    held = np.ones(int(psutil.virtual_memory().available - LEFT_BYTES), np.uint8)
    paged, seconds = pretrain(command, folder)
    del held
    assert paged == weights
    figure(f"with {LEFT_BYTES / 1e9:g} GB for Ray, the worker and the split; the same weights", seconds, "s")


if __name__ == "__main__":
    main()
