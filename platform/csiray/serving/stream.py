"""`WS /v1/stream`: frames go to the site's hub, and the site's samples come back through this replica's model."""

import asyncio
import re
import time
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json
from starlette.websockets import WebSocket, WebSocketDisconnect

from csiray.captures import StreamDecoder
from csiray.datasets.sources import reader_options
from csiray.errors import InputError, suggest
from csiray.live import wire
from csiray.serving.hub import News
from csiray.serving.service import Service

PROTOCOL = "csiray"
_SITE = re.compile(r"[\w.-]{1,64}", re.ASCII)
_HEALTH_S = 0.25
_POLICY_VIOLATION, _TRY_AGAIN = 1008, 1013


async def serve_stream(service: Service, socket: WebSocket) -> None:
    await socket.accept(PROTOCOL if PROTOCOL in socket.scope.get("subprotocols", ()) else None)
    with suppress(WebSocketDisconnect):
        try:
            await _Connection(service, socket).run()
            await socket.close()
        except InputError as error:
            await socket.send_json({"type": "error", "error": str(error)})
            await socket.close(_POLICY_VIOLATION)
        except ConnectionError:
            await socket.close(_TRY_AGAIN)


class _Connection:
    def __init__(self, service: Service, socket: WebSocket) -> None:
        self._service, self._socket, self._inputs = service, socket, service.predictor.inputs
        query = socket.query_params
        self._site, self._station = query.get("site", "default"), query.get("station", "")
        self._watches = query.get("watch") != "0"
        self._smoother = service.predictor.smoother() if query.get("smooth") == "1" else None
        if not _SITE.fullmatch(self._site):
            raise InputError("A site's name is 1 to 64 letters, digits, dots, dashes or underscores.")
        self._check_names([self._station] if self._station else [])
        self._shown = np.ones(len(self._inputs.stations), bool)
        self._fed: set[str] = set()
        self._has_ended, self._health_due_s = False, 0.0
        self._decoder: StreamDecoder | None = None

    async def run(self) -> None:
        news = await self._service.hub("news", self._site, None)
        await self._send("hello", card=self._service.predictor.card, inputs=self._inputs.plain())
        if not self._watches:
            await self._listen()
        else:
            tasks = [asyncio.create_task(self._listen()), asyncio.create_task(self._watch(news.cursor))]
            try:
                await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()
        await self._send("end", **(await self._service.hub("news", self._site, None)).health)

    async def _listen(self) -> None:
        limit = self._service.settings.limits.json_bytes
        while not self._has_ended:
            message = await self._socket.receive()
            if message["type"] == "websocket.disconnect":
                raise WebSocketDisconnect
            data = message.get("bytes")
            if len(data or message.get("text") or "") > limit:
                raise InputError(f"A message is over the limit of {limit} bytes. Send it in parts.")
            if data is None:
                await self._obey(message["text"])
            else:
                self._fed |= await self._service.hub("push", self._site, self._parts(data))
                await self._send("ack")

    def _parts(self, data: bytes) -> list[wire.Part]:
        radio = self._inputs.radio
        assert radio is not None
        if data.startswith(wire.MAGIC):
            return wire.unpack(data, radio.layout)
        self._decoder = self._decoder or StreamDecoder(radio.layout, reader_options(radio.reader))
        frames = self._decoder.feed(data)
        if self._decoder.refusal:
            raise InputError(f"The stream {self._decoder.refusal}")
        return [wire.as_part(self._station, frames)]

    async def _obey(self, text: str) -> None:
        order = None
        with suppress(ValueError):
            order = from_json(text)
        match order:
            case {"end": True}:
                await self._service.hub("leave", self._site, self._fed)
                self._has_ended = True
            case {"drop": [*names]}:
                self._check_names(names)
                self._shown = np.array([name not in names for name in self._inputs.stations])
            case _:
                raise InputError('A text message is {"drop": [stations]} or {"end": true}. Send frames as binary.')

    async def _watch(self, cursor: int) -> None:
        is_last = False
        while not is_last:
            is_last = self._has_ended
            news: News = await self._service.hub("news", self._site, cursor, not is_last)
            cursor = news.cursor
            if samples := [sample for sample in news.samples if (sample.present & self._shown).any()]:
                times_ns, features, present = zip(*samples, strict=True)
                answers = await self._service.answers(np.array(features), np.array(present) & self._shown, png=True)
                for time_ns, answer in zip(times_ns, answers, strict=True):
                    told = self._smoother.update(time_ns / 1e9, answer) if self._smoother else answer
                    await self._send("prediction", time_s=time_ns / 1e9, time_ns=time_ns, **told)
            if time.monotonic() >= self._health_due_s:
                self._health_due_s = time.monotonic() + _HEALTH_S
                await self._send("health", **news.health)

    def _check_names(self, names: list[Any]) -> None:
        for name in names:
            if name not in self._inputs.stations:
                raise InputError(f"The model has no station {name!r}. {suggest(name, self._inputs.stations)}")

    async def _send(self, kind: str, **fields: Any) -> None:
        await self._socket.send_text(to_json({"type": kind, **fields}, inf_nan_mode="null").decode())
