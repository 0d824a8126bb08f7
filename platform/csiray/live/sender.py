"""`csiray stream`: sends feeds of frames to an endpoint, and keeps doing so across lost connections."""

import asyncio
import json
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from typing import Any
from urllib.parse import urlencode, urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException

from csiray.datasets.specs import InputSpec
from csiray.errors import InputError
from csiray.live import KEY_VARIABLE, wire
from csiray.live.backlog import Backlog, Message
from csiray.live.devices import Feed
from csiray.live.sources import Sources
from csiray.progress import say

_READ_AHEAD = 100
_UNCONFIRMED = 16
_RETRY_S = (0.1, 3.0)
_FIRST_ATTEMPTS = 6

Listener = Callable[[dict[str, Any]], None]


def stream_url(url: str, site: str, *, watch: bool, smooth: bool = False, replay: bool = False) -> str:
    parts = urlsplit(url if "://" in url else f"http://{url}")
    path = parts.path.rstrip("/").removesuffix("/v1/stream") + "/v1/stream"
    query = urlencode({"site": site, "watch": int(watch), "smooth": int(smooth), "replay": int(replay)})
    return parts._replace(scheme=parts.scheme.replace("http", "ws"), path=path, query=query).geturl()


class Sender:
    """`on_prediction` is called with each of the site's answers. Without it, none are sent here."""

    def __init__(
        self,
        sources: Sources,
        url: str,
        site: str = "default",
        on_prediction: Listener | None = None,
        smooth: bool = False,
    ) -> None:
        self._sources, self._on_prediction = sources, on_prediction
        self._url = stream_url(url, site, watch=on_prediction is not None, smooth=smooth, replay=sources.is_replay)
        self._waiting = Backlog(is_replay=sources.is_replay)
        self._unconfirmed: deque[Message] = deque()
        self._changed, self._stop = asyncio.Event(), threading.Event()
        self._inputs: InputSpec | None = None
        self._readers: list[asyncio.Future[None]] = []
        self._has_warned = False

    async def run(self) -> dict[str, Any]:
        """Until the sources end. Returns the site's health at that moment, and the frames that were `given_up`."""
        with ExitStack() as stack:
            try:
                return await self._keep_connected(stack) | {"given_up": self._waiting.given_up}
            finally:
                self._stop.set()
                await asyncio.gather(*self._readers, return_exceptions=True)

    async def _keep_connected(self, stack: ExitStack) -> dict[str, Any]:
        key = os.environ.get(KEY_VARIABLE, "").strip()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        failures = 0
        while True:
            try:
                # Noise does not compress, and trying would take most of a Raspberry Pi's core.
                async with connect(
                    self._url, additional_headers=headers, compression=None, proxy=None, max_size=None, ping_interval=5
                ) as socket:
                    self._start(_read(await socket.recv()), stack)
                    if failures:
                        say(f"Connected to {self._url}.")
                    failures = 0
                    return await self._exchange(socket)
            except InvalidURI:
                raise InputError(f"{self._url}: not an endpoint. Write --to like http://127.0.0.1:8000.") from None
            except (OSError, WebSocketException) as error:
                self._check_retry(error, failures)
                await asyncio.sleep(min(_RETRY_S[0] * 2 ** min(failures, 10), _RETRY_S[1]))
                failures += 1

    def _check_retry(self, error: Exception, failures: int) -> None:
        self._raise_faults()
        # On a socket, this error would come wrapped. Bare, it means that whoever read the predictions has gone.
        if isinstance(error, BrokenPipeError):
            raise error
        if isinstance(error, InvalidStatus) and error.response.status_code in (401, 403, 404):
            cause = bytes(error.response.body).decode(errors="replace") or str(error)
            raise InputError(f"{self._url}: refused: {cause} Check --to and {KEY_VARIABLE}.") from None
        if self._inputs is None and failures >= _FIRST_ATTEMPTS:
            raise InputError(f"{self._url}: cannot be reached ({error}). Is `csiray serve` running there?") from None
        if self._inputs is not None and not failures:
            say(f"Lost {self._url} ({error}). Trying again.")

    def _raise_faults(self) -> None:
        for reader in self._readers:
            if reader.done():
                reader.result()

    def _start(self, hello: dict[str, Any], stack: ExitStack) -> None:
        inputs = InputSpec.parse(hello["inputs"], self._url)
        assert inputs.radio is not None
        self._waiting.horizon_s = hello["horizon_s"]
        if self._inputs is None:
            feeds, loop = self._sources.open(inputs, stack), asyncio.get_running_loop()
            self._inputs = inputs
            threads = stack.enter_context(ThreadPoolExecutor(len(feeds)))
            self._readers = [loop.run_in_executor(threads, self._pump, feed, loop) for feed in feeds]
            for reader in self._readers:
                reader.add_done_callback(lambda _: self._changed.set())
        elif self._inputs.radio and self._inputs.radio.layout != inputs.radio.layout:
            raise InputError(f"{self._url}: now serves a model with other subcarriers. Start the stream again.")

    def _pump(self, feed: Feed, loop: asyncio.AbstractEventLoop) -> None:
        with closing(feed):
            for parts in feed:
                # Only a replay is held back. A radio's frames would wait in the kernel, and then get the wrong time.
                while not self._waiting.is_live and len(self._waiting) >= _READ_AHEAD and not self._stop.wait(0.01):
                    pass
                if self._stop.is_set():
                    return
                if parts:
                    loop.call_soon_threadsafe(self._queue, wire.joined(parts))

    def _queue(self, parts: list[wire.Part]) -> None:
        self._waiting.put(parts)
        if self._waiting.given_up and not self._has_warned:
            self._has_warned = True
            say(f"The endpoint is behind. Frames that wait over {self._waiting.horizon_s:g} s for it are given up.")
        self._changed.set()

    async def _exchange(self, socket: ClientConnection) -> dict[str, Any]:
        receiving = asyncio.create_task(self._receive(socket))
        receiving.add_done_callback(lambda _: self._changed.set())
        try:
            with suppress(WebSocketException):
                await self._send(socket, receiving)
            return await receiving
        finally:
            receiving.cancel()
            # What was not confirmed is sent again. The site knows a repeat when it sees one.
            while self._unconfirmed:
                self._waiting.put_back(self._unconfirmed.pop())

    async def _send(self, socket: ClientConnection, receiving: asyncio.Task[Any]) -> None:
        while not receiving.done():
            self._changed.clear()
            self._raise_faults()
            if len(self._unconfirmed) < _UNCONFIRMED and (message := self._waiting.take()):
                self._unconfirmed.append(message)
                await socket.send(wire.pack(message.parts))
            elif not self._waiting and all(reader.done() for reader in self._readers):
                return await socket.send('{"end": true}')
            else:
                await self._changed.wait()
        return None

    async def _receive(self, socket: ClientConnection) -> dict[str, Any]:
        while (message := _read(await socket.recv()))["type"] != "end":
            if message["type"] == "ack":
                self._unconfirmed.popleft()
                self._changed.set()
            elif message["type"] == "prediction" and self._on_prediction:
                self._on_prediction(message)
        return message


def _read(text: str | bytes) -> dict[str, Any]:
    message = json.loads(text)
    if message["type"] == "error":
        raise InputError(message["error"])
    return message
