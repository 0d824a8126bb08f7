"""A run's stages in this process. Only the Ray adapters are replaced, by loops."""

from contextlib import contextmanager, nullcontext
from unittest import mock

from csiray import pipeline, storage
from csiray.cluster import preparation
from csiray.cluster.resources import Resources
from csiray.config import dump_config, load_config
from csiray.runs.studies import LiveStudy
from csiray.training.loop import Worker

ONE_WORKER = Resources(1, 1, 0, 1, 0, True)
TINY = {
    "network": {"width": 32, "encoder_width": 16},
    "pretrain": {"epochs": 3, "batch_size": 128},
    "train": {"epochs": 6, "batch_size": 32},
    "head": {"width": 16, "trees": 8},
    "clip": {"width": 4},
}


def tiny_config(scene, root=None, **settings):
    """A config that trains in a second or two, on `root` or on captures that the run simulates."""
    data = {
        "office": {
            "simulate": {"scene": "office", "seconds": 90},
            "captures": "csi.csv",
            "labels": {"path": "positions.csv"},
            "window": {"width_s": 1, "labeled_hz": 5, "unlabeled_hz": 10},
        },
        "factory": {
            "simulate": {"scene": "factory", "seconds": 8},
            "captures": "{station}.pcap",
            "stations": ["station1", "station2", "station3"],
            "labels": {"path": "pictures", "pictures": {"size": [16, 32]}},
            "window": {"width_s": 0.1, "labeled_hz": 5, "unlabeled_hz": 20},
        },
        "activity": {
            "simulate": {"scene": "activity", "seconds": 30},
            "captures": "subject{subject}/{station}.csv",
            "stations": ["station1", "station2"],
            "labels": {"path": "subject{subject}/labels.csv"},
            "clip": {"length": 300, "rate_hz": 100, "stride": 50, "majority": 0.8, "dwt_levels": 3},
            "split": {"by": "subject", "folds": 3},
        },
    }[scene]
    data["root"] = root and str(root)
    return {"data": data, "params": TINY, "seeds": [0], "sweep": {"trials": 0}} | settings


def run_tasks(tasks):
    return [task() for task in tasks]


def _sweep(studies, *_):
    for live in map(LiveStudy, studies):
        while live.waiting:
            number, values = live.start()
            live.finish(number, live.study.run_trial(values, Worker(), lambda epoch, error: None), None)


def _train(fits, *_):
    for job in (job for fit in fits for job in (fit.encoder, fit)):
        if job and not job.is_done():
            job.execute(Worker())


def _score(scorings, *_):
    for scoring in scorings:
        if not scoring.is_done():
            scoring.execute("cpu")


@contextmanager
def without_ray():
    with (
        mock.patch("csiray.cluster.tune.sweep_studies", _sweep),
        mock.patch("csiray.cluster.train.train_fits", _train),
        mock.patch("csiray.cluster.tasks.score_fits", _score),
        mock.patch.object(preparation, "run_shards", lambda title, shards: run_tasks(shards)),
        mock.patch.object(pipeline, "ray_session", return_value=nullcontext(True)),
        mock.patch.object(pipeline, "fit_to_cluster", return_value=ONE_WORKER),
    ):
        yield


def run_locally(config, out, overrides=(), stage="select", bundle=None):
    """Run up to `stage`. The last one writes `best/` and returns the `Run`; no report is made."""
    config, out = load_config(config, overrides), storage.absolute(out)
    storage.write_bytes(storage.join(out, "config.yaml"), dump_config(config).encode())
    with without_ray():
        return getattr(pipeline.Pipeline(config, out, ONE_WORKER, bundle), stage)()
