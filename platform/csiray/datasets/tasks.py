"""Tasks of a fair size, whether the files are few and large or many and small."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from csiray import storage

Item = TypeVar("Item")

Run = Callable[[list[Callable[[], Any]]], list[Any]]
"""Runs picklable tasks and gives their results in order."""

TASK_BYTES = 64 << 20
# Opening a file costs about as much as reading this much of one.
FILE_BYTES = 1 << 20


def batches(items: Iterable[Item], cost: Callable[[Item], float], most: int | None = None) -> Iterator[list[Item]]:
    """Neighbouring items that together cost at most `most`, by default `TASK_BYTES`. A dearer one goes alone."""
    batch: list[Item] = []
    total = 0.0
    for item in items:
        total += (own := cost(item))
        if batch and total > (most or TASK_BYTES):
            yield batch
            batch, total = [], own
        batch.append(item)
    if batch:
        yield batch


def file_costs(root: str) -> dict[str, int]:
    """By path, what reading each file below `root` costs. One listing spares a request for each."""
    return {storage.join(root, name): entry.size + FILE_BYTES for name, entry in storage.walk(root).items()}


def run_batched(run: Run, tasks: Sequence[Callable[[], Any]], costs: Sequence[int]) -> list[Any]:
    """The result of each task, with cheap ones run together."""
    grouped = batches(range(len(tasks)), costs.__getitem__)
    results = run([partial(_run_all, [tasks[at] for at in batch]) for batch in grouped])
    return [result for batch in results for result in batch]


def _run_all(tasks: list[Callable[[], Any]]) -> list[Any]:
    return [task() for task in tasks]
