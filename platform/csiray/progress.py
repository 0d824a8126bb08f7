"""Telling the user what a long stage is doing: a bar on a terminal, occasional lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

Update = Callable[[float, str], None]
"""Takes how much is done, and what is happening now."""

_LOG_INTERVAL_S = 15
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    _console.print(message)


@contextmanager
def progress(title: str, total: int) -> Iterator[Update]:
    started = logged = time.monotonic()
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.completed:.0f}/{task.total}"),
        TimeElapsedColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
    )
    with Progress(*columns, console=_console, transient=True, disable=not _console.is_terminal) as bar:
        task = bar.add_task(title, total=total, detail="")

        def update(done: float, detail: str) -> None:
            nonlocal logged
            bar.update(task, completed=done, detail=detail)
            if not _console.is_terminal and time.monotonic() - logged > _LOG_INTERVAL_S:
                logged = time.monotonic()
                say(f"{title}: {done:.0f}/{total} {detail}")

        yield update
    say(f"{title}: {total} done in {time.monotonic() - started:.1f} s")
