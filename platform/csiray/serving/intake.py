"""One stream's frames, from its messages to the hub.

Serve reads a WebSocket into a queue without limit, however slow the app is. So messages are taken from it at once,
and wait here instead, where stale ones are given up and the rest reach the hub together.
"""

import asyncio

from csiray.captures import StreamDecoder
from csiray.datasets.sources import reader_options
from csiray.errors import InputError
from csiray.live import wire
from csiray.live.backlog import Backlog
from csiray.live.site import horizon_s
from csiray.serving.service import Service

# A second of `csiray stream`'s. Much more in one part would look like a jump of the clock.
_JOINED_MESSAGES = 20


class Intake:
    """`station` is that of raw bytes."""

    def __init__(self, service: Service, site: str, station: str, *, is_replay: bool) -> None:
        self._service, self._site, self._station = service, site, station
        self.horizon_s = horizon_s(service.predictor.inputs, service.settings.patience_s)
        self._backlog = Backlog(self.horizon_s, is_replay=is_replay)
        self._decoder: StreamDecoder | None = None
        self._fed: set[str] = set()
        self._changed, self._has_ended = asyncio.Event(), False

    @property
    def is_live(self) -> bool:
        return bool(self._backlog.is_live)

    def put(self, data: bytes) -> bool:
        """Returns whether the message can be confirmed now. A replay's is once it is forwarded, which sets its pace."""
        if self._backlog.held_bytes > self._service.settings.limits.body_bytes:
            raise InputError("Frames come faster than they are used. Wait for each message's `ack`.")
        if not (parts := [part for part in self._parts(data) if len(part[1])]):
            return True
        self._backlog.put(parts)
        self._changed.set()
        return self.is_live

    def end(self) -> None:
        self._has_ended = True
        self._changed.set()

    async def forward(self) -> int | None:
        """Wait for frames, and give them to the hub. Returns its count of the site's samples, or None at the end."""
        while not (parts := self._take()):
            if self._has_ended:
                await self._service.hub("leave", self._site, self._fed)
                return None
            self._changed.clear()
            await self._changed.wait()
        fed, total = await self._service.hub("push", self._site, parts, self.is_live)
        self._fed |= fed
        return total

    def _take(self) -> list[wire.Part]:
        messages: list[list[wire.Part]] = []
        while (self.is_live or not messages) and (message := self._backlog.take()):
            messages.append(message.parts)
        self._service.tally.counts["stream_stale_frames",] += self._backlog.given_up
        self._backlog.given_up = 0
        groups = (messages[at : at + _JOINED_MESSAGES] for at in range(0, len(messages), _JOINED_MESSAGES))
        return [part for group in groups for part in wire.joined(part for parts in group for part in parts)]

    def _parts(self, data: bytes) -> list[wire.Part]:
        radio = self._service.predictor.inputs.radio
        assert radio is not None
        if data.startswith(wire.MAGIC):
            return wire.unpack(data, radio.layout)
        self._decoder = self._decoder or StreamDecoder(radio.layout, reader_options(radio.reader))
        frames = self._decoder.feed(data)
        if self._decoder.refusal:
            raise InputError(f"The stream {self._decoder.refusal}")
        return [wire.as_part(self._station, frames)]
