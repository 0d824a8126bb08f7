"""What the benchmarks work on: real recordings, generated captures, and quickly trained models."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from processes import CSIRAY, run
from rows import skip

INPUTS_VARIABLE = "CSIRAY_BENCHMARK_INPUTS"
# A model's speed does not depend on how long it was trained.
BARELY_TRAINED = ("seeds=[0]", "sweep.trials=0", "params.pretrain.epochs=1", "params.train.epochs=1")


def real(name):
    if "CSIRAY_TEST_DATA" not in os.environ:
        skip(f"CSIRAY_TEST_DATA does not name a folder of real recordings with {name}/ in it.")
    return Path(os.environ["CSIRAY_TEST_DATA"], name)


def scratch():
    """A new folder, which goes when the script ends."""
    return Path(tempfile.mkdtemp(dir=_temporary().name))


@cache
def _temporary():
    return tempfile.TemporaryDirectory()


def generated(name, write):
    """The folder that `write(folder)` fills, made once, and read through so that it is in the page cache."""
    folder = Path(os.environ.get(INPUTS_VARIABLE) or _temporary().name, name).resolve()
    if not folder.exists():
        print(f"Generating {folder}", file=sys.stderr, flush=True)
        unfinished = folder.with_name(f"{name}.unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        write(unfinished)
        unfinished.rename(folder)
    for path in folder.rglob("*"):
        with suppress(IsADirectoryError), path.open("rb") as file:
            while file.read(2**24):
                pass
    return folder


def simulated(scene, seconds):
    from csiray.simulate import VERSION, simulate

    return generated(f"{scene}-{seconds}s-v{VERSION}", lambda folder: simulate(scene, str(folder), seconds=seconds))


def trained(config, method, *overrides):
    """The bundle of a run of one epoch."""
    folder = scratch()
    run(CSIRAY, "run", config, f"methods=[{method}]", *BARELY_TRAINED, *overrides, "--out", folder, "--address=local")
    return str(folder / "best")
