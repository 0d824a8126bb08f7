"""What the workers of a Ray Train group share. It is a file of its own so that its actor never imports torch."""


class Board:
    """Who has taken which job, how far each is, and the first failure that a restart would not cure."""

    def __init__(self) -> None:
        self._taken: set[int] = set()
        self._shares: dict[int, float] = {}
        self._detail = "waiting for a worker"
        self._failure: Exception | None = None

    def release_all(self) -> None:
        self._taken.clear()

    def take(self, job: int) -> bool:
        free = job not in self._taken
        self._taken.add(job)
        return free

    def advance(self, job: int, share: float, detail: str) -> None:
        self._shares[job], self._detail = share, detail

    def fail(self, error: Exception) -> None:
        self._failure = self._failure or error

    def failure(self) -> Exception | None:
        return self._failure

    def status(self) -> tuple[float, str]:
        return sum(self._shares.values()), self._detail
