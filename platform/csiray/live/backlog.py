"""Frames that wait for something slower. A live source's are given up when stale; a replay's never are."""

import math
import time
from collections import deque
from typing import NamedTuple

from csiray.features.windows import to_ns
from csiray.live.wire import Part

# A source whose first frames are further than this from the present is a recording.
_PRESENT_NS = to_ns(60)


class Message(NamedTuple):
    arrived_s: float
    parts: list[Part]


class Backlog:
    """Ages count from arrival, on this machine's steady clock, so no other clock can make everything look stale."""

    def __init__(self, horizon_s: float = math.inf, *, is_replay: bool) -> None:
        self.is_live: bool | None = False if is_replay else None
        """None until the first frames tell."""
        self.given_up = 0
        """In frames."""
        self.held_bytes = 0
        self.horizon_s = horizon_s
        self._waiting: deque[Message] = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, parts: list[Part]) -> None:
        for _, records in parts:
            if self.is_live is None and len(records):
                self.is_live = abs(int(records["time_ns"][0]) - time.time_ns()) < _PRESENT_NS
        self._waiting.append(Message(time.monotonic(), parts))
        self.held_bytes += _bytes(parts)
        self._shed()

    def put_back(self, message: Message) -> None:
        self._waiting.appendleft(message)
        self.held_bytes += _bytes(message.parts)

    def take(self) -> Message | None:
        """The oldest message that is still of use."""
        self._shed()
        return self._pop() if self._waiting else None

    def _shed(self) -> None:
        while self.is_live and self._waiting and self._waiting[0].arrived_s < time.monotonic() - self.horizon_s:
            self.given_up += sum(len(records) for _, records in self._pop().parts)

    def _pop(self) -> Message:
        message = self._waiting.popleft()
        self.held_bytes -= _bytes(message.parts)
        return message


def _bytes(parts: list[Part]) -> int:
    return sum(records.nbytes for _, records in parts)
