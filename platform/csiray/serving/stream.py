"""`WS /v1/stream`: frames go to the site's hub, and the site's samples come back through this replica's model."""

import asyncio
import math
import re
import time
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json
from starlette.websockets import WebSocket, WebSocketDisconnect

from csiray.errors import InputError, suggest
from csiray.live.site import Sample
from csiray.serving.hub import KEPT_SAMPLES, News
from csiray.serving.intake import Intake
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
        self._site, station = query.get("site", "default"), query.get("station", "")
        self._watches = query.get("watch") != "0"
        self._smoother = service.predictor.smoother() if query.get("smooth") == "1" else None
        if not _SITE.fullmatch(self._site):
            raise InputError("A site's name is 1 to 64 letters, digits, dots, dashes or underscores.")
        self._check_names([station] if station else [])
        self._shown = np.ones(len(self._inputs.stations), bool)
        self._intake = Intake(service, self._site, station, is_replay=query.get("replay") == "1")
        self._cursor, self._answered = 0, asyncio.Event()
        self._has_ended, self._health_due_s = False, 0.0

    async def run(self) -> None:
        self._cursor = (await self._service.hub("news", self._site, None)).cursor
        card = self._service.predictor.card
        await self._send("hello", card=card, inputs=self._inputs.plain(), horizon_s=self._intake.horizon_s)
        jobs = [self._listen, self._forward, self._watch] if self._watches else [self._listen, self._forward]
        tasks = [asyncio.create_task(job()) for job in jobs]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        await self._send("end", **(await self._service.hub("news", self._site, None)).health)

    async def _listen(self) -> None:
        limit = self._service.settings.limits.json_bytes
        while True:
            message = await self._socket.receive()
            if message["type"] == "websocket.disconnect":
                raise WebSocketDisconnect
            data = message.get("bytes")
            if len(data or message.get("text") or "") > limit:
                raise InputError(f"A message is over the limit of {limit} bytes. Send it in parts.")
            if data is not None:
                if self._intake.put(data):
                    await self._send("ack")
            elif self._obey(message["text"]):
                return self._intake.end()

    def _obey(self, text: str) -> bool:
        """Returns whether the order is to end."""
        order = None
        with suppress(ValueError):
            order = from_json(text)
        match order:
            case {"end": True}:
                return True
            case {"drop": [*names]}:
                self._check_names(names)
                self._shown = np.array([name not in names for name in self._inputs.stations])
                return False
        raise InputError('A text message is {"drop": [stations]} or {"end": true}. Send frames as binary.')

    async def _forward(self) -> None:
        while (total := await self._intake.forward()) is not None:
            if not self._intake.is_live:
                # A replay waits for its own answers, since the hub keeps only so many samples.
                while self._watches and total - self._cursor > KEPT_SAMPLES // 2:
                    self._answered.clear()
                    await self._answered.wait()
                await self._send("ack")
        self._has_ended = True

    async def _watch(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._has_ended
            news: News = await self._service.hub("news", self._site, self._cursor, not is_last)
            await self._answer_in_time(news.samples)
            self._cursor = news.cursor
            self._answered.set()
            if time.monotonic() >= self._health_due_s:
                self._health_due_s = time.monotonic() + _HEALTH_S
                await self._send("health", **news.health)

    async def _answer_in_time(self, samples: list[tuple[Sample, float]]) -> None:
        """Live samples go one by one, each only if it is still fresh at its turn. A replay's share a pass."""
        started_s = time.monotonic()
        for sample, fresh_s in samples:
            if time.monotonic() - started_s > fresh_s:
                self._service.tally.counts["stream_stale_samples",] += 1
            elif fresh_s < math.inf:
                await self._answer([sample])
        await self._answer([sample for sample, fresh_s in samples if fresh_s == math.inf])

    async def _answer(self, samples: list[Sample]) -> None:
        if samples := [sample for sample in samples if (sample.present & self._shown).any()]:
            times_ns, features, present = zip(*samples, strict=True)
            answers = await self._service.answers(np.array(features), np.array(present) & self._shown, png=True)
            for time_ns, answer in zip(times_ns, answers, strict=True):
                told = self._smoother.update(time_ns / 1e9, answer) if self._smoother else answer
                await self._send("prediction", time_s=time_ns / 1e9, time_ns=time_ns, **told)

    def _check_names(self, names: list[Any]) -> None:
        for name in names:
            if name not in self._inputs.stations:
                raise InputError(f"The model has no station {name!r}. {suggest(name, self._inputs.stations)}")

    async def _send(self, kind: str, **fields: Any) -> None:
        await self._socket.send_text(to_json({"type": kind, **fields}, inf_nan_mode="null").decode())
