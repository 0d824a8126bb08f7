"""Each stage on an embedded Ray with one CPU, and with two. A stage's time includes starting its workers, but not Ray.
The driver and Ray's own processes have the second core to themselves beside one worker, and share it beside two.
`prepare` computes all window features of the simulated factory's 5.9 GB, at four widths. The other stages run
`crossl_sma` on the simulated office: a sweep with no pruning, then its winner for each seed and three label ratios,
then all 255 subsets of each fit.
"""

import argparse
import json
import os
import shutil
import time
from contextlib import contextmanager
from unittest import mock

from inputs import scratch, simulated
from rows import compare

from csiray.pipeline import open_pipeline

STAGES = ("sweep", "train", "evaluate")


@contextmanager
def pipeline_with(cpus, config, *overrides):
    folder = scratch()
    with (
        mock.patch.dict(os.environ, RAY_OVERRIDE_RESOURCES=json.dumps({"CPU": cpus})),
        open_pipeline(config, folder, overrides, "local") as pipeline,
    ):
        assert pipeline.resources.workers == cpus
        yield pipeline
    shutil.rmtree(folder)


def seconds(stage):
    started_s = time.perf_counter()
    stage()
    return time.perf_counter() - started_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--factory-seconds", type=int, default=1200)
    parser.add_argument("--fits", type=int, default=16, help="trials, and seeds")
    parser.add_argument("--epochs", type=int, default=60)
    options = parser.parse_args()
    factory = [f"data.root={simulated('factory', options.factory_seconds)}", "methods=[fusion]"]
    factory += ["data.window.unlabeled_hz=20", "grid={data.window.width_s: [0.05, 0.1, 0.2, 0.4]}"]
    office = [f"data.root={simulated('office', 240)}", "methods=[crossl_sma]", "data.window.labeled_hz=30"]
    office += [f"sweep={{trials: {options.fits}, prune: false}}", f"seeds={list(range(1, options.fits + 1))}"]
    office += [f"params.pretrain={{epochs: {options.epochs}}}", "params.head.trees=30", "label_ratios=[0.2, 0.5, 1]"]
    times = {stage: [] for stage in ("prepare", *STAGES)}
    for cpus in (1, 2):
        with pipeline_with(cpus, "factory", *factory) as pipeline:
            times["prepare"].append(seconds(pipeline.prepare))
        with pipeline_with(cpus, "office_quick", *office) as pipeline:
            pipeline.prepare()
            for stage in STAGES:
                times[stage].append(seconds(getattr(pipeline, stage)))
    for stage, (one, two) in times.items():
        compare(f"`{stage}` on two workers", two, "one worker", one, "s", aim=1.7)


if __name__ == "__main__":
    main()
