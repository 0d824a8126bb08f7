"""Holds one worker in the middle of a stage, until a test has injected its fault.

Run as a script, this is the `csiray` command with small shards and a gate in `prepare`. `METHOD` has the other two.
"""

import os
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from csiray.datasets import planning, store
from csiray.methods.table import METHODS

HELD_EPOCH = 3


def gate(stage):
    """A test arms a gate with the file STAGE.armed, finds the worker's id in STAGE.held, and removes that to open it.

    The head node waits until a worker of another node is held, so that this node is never the one to lose.
    """
    folder = Path(os.environ["GATES"])
    armed, held = folder / f"{stage}.armed", folder / f"{stage}.held"
    if armed.exists() and "GATES_ON_HEAD" not in os.environ:
        armed.write_text(str(os.getpid()))
        armed.rename(held)
        armed = held
    while armed.exists():
        time.sleep(0.1)


def write_shard(*arguments):
    gate("prepare")
    return store.write_shard(*arguments)


def _train(model, lesson):
    worker = lesson.worker

    def on_epoch(name, history, epochs):
        worker.on_epoch(name, history, epochs)
        if worker.checkpoints:
            with Path(os.environ["GATES"], f"epochs-{lesson.seed}").open("a") as file:
                print(len(history), file=file)
        if len(history) == HELD_EPOCH:
            gate("train" if worker.checkpoints else "sweep")

    gated = replace(worker, on_epoch=on_epoch, checkpoint_interval_s=0)
    return METHODS["crossl_sma"].train(model, replace(lesson, worker=gated))


METHOD = replace(METHODS["crossl_sma"], train=_train)

if __name__ == "__main__":
    from tests.cluster import gates

    from csiray import cli
    from csiray.cluster import preparation

    planning.plan_windows = partial(planning.plan_windows, shard_bytes=1 << 20)
    preparation.write_shard = gates.write_shard
    cli.main()
