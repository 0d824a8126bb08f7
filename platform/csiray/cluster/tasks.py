"""Scoring fits as plain Ray tasks."""

from collections.abc import Sequence
from typing import Any

import ray

from csiray.cluster.resources import Resources, take_up
from csiray.errors import InputError
from csiray.progress import progress
from csiray.runs.scoring import Scoring


def score_fits(scorings: Sequence[Scoring], resources: Resources) -> None:
    """Score the fits that lack their scores, as many at a time as there are workers."""
    waiting = list({scoring.folder: scoring for scoring in scorings if not scoring.is_done()}.values())
    if not waiting:
        return
    task = ray.remote(num_cpus=resources.cpus, num_gpus=resources.gpus, max_calls=0)(_score)
    total = len(waiting)
    running: list[Any] = []
    with progress("Scores", total) as update:
        while waiting or running:
            while waiting and len(running) < resources.workers:
                running.append(task.remote(waiting.pop(), resources.cpus))
            (ended,), running = ray.wait(running)
            try:
                update(total - len(waiting) - len(running), ray.get(ended))
            except ray.exceptions.RayTaskError as error:
                raise error.cause if isinstance(error.cause, InputError) else error from None


def _score(scoring: Scoring, cpus: int) -> str:
    scoring.execute(take_up(cpus))
    return scoring.fit.title
