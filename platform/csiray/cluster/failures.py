"""Ray's reports of dead workers, as one message."""

from collections.abc import Iterator
from contextlib import contextmanager

import ray

from csiray.errors import InputError

RESTARTS = 4


def workers_died(work: str, cause: object) -> ChildProcessError:
    return ChildProcessError(
        f"{work}: its workers died {RESTARTS + 1} times. If they run out of memory, give them more, or lower "
        f"compute.workers or a batch_size. Ray says: {' '.join(str(cause).split())[-400:]}"
    )


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise what a task raised for the user, without Ray's traceback around it."""
    try:
        yield
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, InputError | OSError):
            raise error.cause from None
        raise
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.NodeDiedError, ray.exceptions.OutOfMemoryError) as error:
        raise workers_died("A task", error) from None
