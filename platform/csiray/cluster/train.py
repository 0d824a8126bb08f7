"""Ray Train: one group of workers goes through all of a run's fits, so its start-up is paid once.

The workers share the batches of a large fit, and take small fits one each.
"""

import threading
import time
import traceback
from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, cast

import ray
from ray import train
from ray.train import TrainingFailedError
from ray.train.torch import get_device

from csiray import storage
from csiray.cluster.board import Board
from csiray.cluster.elastic import sized_by_free_resources
from csiray.cluster.failures import RESTARTS, workers_died
from csiray.cluster.rendezvous import torch_config
from csiray.cluster.resources import Resources, take_up
from csiray.cluster.trainer import Trainer
from csiray.errors import InputError
from csiray.progress import Update, progress
from csiray.runs.fits import Fit, Job, unfinished
from csiray.training.loop import DivergedError, History, Worker
from csiray.training.team import Team

_POLL_S = 0.2


def train_fits(fits: Sequence[Fit], resources: Resources, parallel: str, run: str) -> None:
    """Run the fits that are not done, after the pre-trainings that they share."""
    jobs = _list_jobs(fits, resources.workers, parallel)
    while jobs:
        try:
            _run_group(jobs, resources, run)
            break
        except TrainingFailedError as error:
            # A long run on spot nodes outlives any fixed number of restarts, so it goes on while jobs get done.
            earlier, jobs = jobs, _list_jobs(fits, resources.workers, parallel)
            if len(jobs) == len(earlier):
                raise workers_died("Training", error) from None


def _list_jobs(fits: Sequence[Fit], workers: int, parallel: str) -> list[tuple[Job, bool]]:
    """Each with whether the workers run it together."""
    waiting = sorted(unfinished(fits), key=lambda fit: bool(fit.encoder))
    stages: list[Sequence[Job]] = [unfinished(fit.encoder for fit in waiting if fit.encoder), waiting]
    return [(job, _together(job, len(stage), workers, parallel)) for stage in stages for job in stage]


def _run_group(jobs: list[tuple[Job, bool]], resources: Resources, run: str) -> None:
    workers = resources.workers if any(together for _, together in jobs) else min(resources.workers, len(jobs))
    # Beside the driver, the board outlives any node that the run can do without.
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    board: Any = ray.remote(num_cpus=0, label_selector=here)(Board).remote()
    filesystem, folder = storage.resolve(storage.join(run, "work", "ray_train"))
    trainer = Trainer(
        partial(_work, ray.put(jobs), board, resources.cpus),
        torch_config=torch_config(one_machine=resources.embedded),
        scaling_config=train.ScalingConfig(
            # The number of workers does not change the maths, so on a cluster it follows the room that there is.
            num_workers=cast(Any, workers if resources.embedded or workers == 1 else (1, workers)),
            use_gpu=bool(resources.gpus),
            resources_per_worker=resources.worker,
        ),
        run_config=train.RunConfig(
            name=storage.key_of([job.folder for job, _ in jobs]),
            storage_path=folder,
            storage_filesystem=filesystem if storage.is_uri(run) else None,
            failure_config=train.FailureConfig(max_failures=RESTARTS),
        ),
    )
    with progress("Fits", len(jobs)) as update, sized_by_free_resources():
        _follow(trainer, board, update)
    if failure := ray.get(board.failure.remote()):
        raise failure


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
        team = everyone if together else Team()
        try:
            while not (failed := ray.get(board.failure.remote())) and job.encoder and not job.encoder.is_done():
                time.sleep(_POLL_S)
            if not team.agree(bool(failed) or job.is_done(), device):
                job.execute(Worker(team, str(device), on_epoch=partial(_announce, board, number, job.title)))
        except (DivergedError, InputError, OSError) as error:
            kind = OSError if isinstance(error, OSError) else InputError
            ray.get(board.fail.remote(kind(f"{job.title}: {error}")))
            if together:
                raise  # The others may be waiting for this worker's gradients. After the restart, all will skip.
        except Exception as error:
            if together:
                raise  # Perhaps another worker died, which a restart cures.
            ray.get(board.fail.remote(RuntimeError(f"{job.title}: {''.join(traceback.format_exception(error))}")))
        board.advance.remote(number, 1, job.title)


def _announce(board: Any, number: int, title: str, name: str, history: History, epochs: int) -> None:
    board.advance.remote(number, len(history) / (epochs + 1), f"{title}, epoch {len(history)}/{epochs}")


def _follow(trainer: Trainer, board: Any, update: Update) -> None:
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
