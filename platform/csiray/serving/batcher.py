"""Requests that are waiting at the same moment share one pass through the model. None ever waits for company."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

import numpy as np

_ROWS_PER_PASS = 64
# Below this, handing a pass to a thread would cost more than it frees.
_INLINE_S = 0.005


class Batcher:
    def __init__(self, predict: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        self._predict = predict
        self._waiting: deque[tuple[np.ndarray, np.ndarray, asyncio.Future[np.ndarray]]] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._is_quick = False

    async def __call__(self, features: np.ndarray, present: np.ndarray) -> np.ndarray:
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append((features, present, answer))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await answer

    async def _work(self) -> None:
        while self._waiting:
            taken, rows = [], 0
            while self._waiting and rows < _ROWS_PER_PASS:
                taken.append(self._waiting.popleft())
                rows += len(taken[-1][0])
            features, present, answers = zip(*taken, strict=True)
            try:
                arrays = np.concatenate(features), np.concatenate(present)
                inline = self._is_quick and rows <= _ROWS_PER_PASS
                predictions = self._timed(*arrays) if inline else await asyncio.to_thread(self._timed, *arrays)
            except Exception as error:
                for answer in answers:
                    if not answer.done():
                        answer.set_exception(error)
                continue
            start = 0
            for own, answer in zip(features, answers, strict=True):
                # A caller that hung up has cancelled its answer.
                if not answer.done():
                    answer.set_result(predictions[start : start + len(own)])
                start += len(own)

    def _timed(self, features: np.ndarray, present: np.ndarray) -> np.ndarray:
        started = time.thread_time()
        predictions = self._predict(features, present)
        self._is_quick = time.thread_time() - started < _INLINE_S
        return predictions
