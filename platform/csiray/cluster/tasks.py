"""Scoring fits as plain Ray tasks."""

from collections.abc import Sequence
from typing import Any

import ray

from csiray.cluster.failures import RESTARTS, plain_errors
from csiray.cluster.resources import Resources, take_up
from csiray.progress import progress
from csiray.runs.fits import unfinished
from csiray.runs.scoring import Scoring


def score_fits(scorings: Sequence[Scoring], resources: Resources) -> None:
    """Score the fits that lack their scores, as many at a time as there are workers."""
    waiting = unfinished(scorings)
    if not waiting:
        return
    task = ray.remote(num_cpus=resources.cpus, num_gpus=resources.gpus, max_calls=0, max_retries=RESTARTS)(_score)
    total = len(waiting)
    running: list[Any] = []
    with progress("Scores", total) as update, plain_errors():
        while waiting or running:
            while waiting and len(running) < resources.workers:
                running.append(task.remote(waiting.pop(), resources.cpus))
            (ended,), running = ray.wait(running)
            update(total - len(waiting) - len(running), ray.get(ended))


def _score(scoring: Scoring, cpus: int) -> str:
    scoring.execute(take_up(cpus))
    return scoring.fit.title
