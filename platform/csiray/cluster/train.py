"""Ray Train: one group of workers goes through all of a run's fits, so its start-up is paid once.

The workers share the batches of a large fit, and take small fits one each.
"""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

import ray
from ray import train
from ray.train.torch import TorchTrainer, get_device

from csiray import storage
from csiray.cluster.board import Board
from csiray.cluster.rendezvous import torch_config
from csiray.cluster.resources import Resources, take_up
from csiray.errors import InputError
from csiray.progress import Update, progress
from csiray.runs.fits import Fit, Job
from csiray.training.loop import DivergedError, History, Worker
from csiray.training.team import Team

_RESTARTS = 3
_POLL_S = 0.2


def train_fits(fits: Sequence[Fit], resources: Resources, parallel: str, run: str) -> None:
    """Run the fits that are not done, after the pre-trainings that they share."""
    waiting = list({fit.folder: fit for fit in fits if not fit.is_done()}.values())
    if not waiting:
        return
    encoders = {fit.encoder.folder: fit.encoder for fit in waiting if fit.encoder and not fit.encoder.is_done()}
    stages: list[Sequence[Job]] = [list(encoders.values()), sorted(waiting, key=lambda fit: bool(fit.encoder))]
    jobs = [(job, _together(job, len(stage), resources.workers, parallel)) for stage in stages for job in stage]
    workers = resources.workers if any(together for _, together in jobs) else min(resources.workers, len(jobs))
    board: Any = ray.remote(num_cpus=0)(Board).remote()
    filesystem, folder = storage.resolve(storage.join(run, "work", "ray_train"))
    trainer = TorchTrainer(
        partial(_work, ray.put(jobs), board, resources.cpus),
        torch_config=torch_config(one_machine=resources.embedded),
        scaling_config=train.ScalingConfig(
            num_workers=workers,
            use_gpu=bool(resources.gpus),
            resources_per_worker={"CPU": resources.cpus} | ({"GPU": 1} if resources.gpus else {}),
        ),
        run_config=train.RunConfig(
            name=storage.key_of([job.folder for job, _ in jobs]),
            storage_path=folder,
            storage_filesystem=filesystem if storage.is_uri(run) else None,
            failure_config=train.FailureConfig(max_failures=_RESTARTS),
        ),
    )
    with progress("Fits", len(jobs)) as update:
        _follow(trainer, board, update)
    if failure := ray.get(board.failure.remote()):
        raise InputError(failure)


def _together(job: Job, jobs: int, workers: int, parallel: str) -> bool:
    wanted = parallel == "batches" or (parallel == "auto" and jobs < workers)
    return wanted and workers > 1 and job.shares_batches(workers, if_large=parallel == "auto")


def _work(jobs: Any, board: Any, cpus: int) -> None:
    """What every worker runs, from the top again after a restart."""
    take_up(cpus)
    context, device = train.get_context(), get_device()
    everyone = Team(context.get_world_rank(), context.get_world_size())
    if everyone.rank == 0:
        ray.get(board.release_all.remote())
    everyone.agree(0, device)
    for number, (job, together) in enumerate(ray.get(jobs)):
        if not together and not ray.get(board.take.remote(number)):
            continue
        while not (failed := ray.get(board.failure.remote())) and job.encoder and not job.encoder.is_done():
            time.sleep(_POLL_S)
        team = everyone if together else Team()
        if not team.agree(bool(failed) or job.is_done(), device):
            try:
                job.execute(Worker(team, str(device), on_epoch=partial(_announce, board, number, job.title)))
            except (DivergedError, InputError) as error:
                ray.get(board.fail.remote(f"{job.title}: {error}"))
        board.advance.remote(number, 1, job.title)


def _announce(board: Any, number: int, title: str, name: str, history: History, epochs: int) -> None:
    board.advance.remote(number, len(history) / (epochs + 1), f"{title}, epoch {len(history)}/{epochs}")


def _follow(trainer: TorchTrainer, board: Any, update: Update) -> None:
    """Fit in another thread. In the main one, Ray Train would take over Ctrl-C and exit with status 0."""
    outcome: Future[Any] = Future()

    def fit() -> None:
        try:
            outcome.set_result(trainer.fit())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=fit, daemon=True).start()
    while not wait([outcome], timeout=2 * _POLL_S).done:
        update(*ray.get(board.status.remote()))
    outcome.result()
