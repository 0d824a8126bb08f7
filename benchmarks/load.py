"""Requests for an endpoint, and a client that keeps it busy with them."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import numpy as np


class Load:
    """Kept-alive connections that each post the next body once the last is answered, inside a `with`.

    A general HTTP client would take more of the processor than the server does.
    """

    def __init__(self, url: str, bodies: Sequence[bytes], connections: int, key: str = "", most_s: float = 300) -> None:
        parts = urlsplit(url)
        head = f"POST {parts.path}/v1/predict HTTP/1.1\r\nHost: {parts.netloc}\r\nContent-Type: application/json\r\n"
        head += f"Authorization: Bearer {key}\r\n" if key else ""
        self._requests = [f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body for body in bodies]
        self._port, self._connections, self._stop_s = parts.port, connections, time.monotonic() + most_s
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()))
        self.latencies_s: list[float] = []
        self.answers: Counter[tuple[int, int, bytes]] = Counter()
        """By the body's position, the status (0 for a broken connection) and the answer."""

    def __enter__(self) -> "Load":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_s = 0
        self._thread.join()

    def failures(self) -> int:
        return sum(count for (_, status, _), count in list(self.answers.items()) if status != 200)

    async def _run(self) -> None:
        await asyncio.gather(*map(self._post_until_stopped, range(self._connections)))

    async def _post_until_stopped(self, turn: int) -> None:
        while time.monotonic() < self._stop_s:
            reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
            is_open = True
            while is_open and time.monotonic() < self._stop_s:
                turn, started_s = (turn + 1) % len(self._requests), time.perf_counter()
                writer.write(self._requests[turn])
                try:
                    status, body, is_open = await asyncio.wait_for(_read_response(reader), 60)
                except (OSError, EOFError, ValueError):
                    status, body, is_open = 0, b"", False
                self.latencies_s.append(time.perf_counter() - started_s)
                self.answers[turn, status, body] += 1
            writer.close()


async def _read_response(reader: asyncio.StreamReader) -> tuple[int, bytes, bool]:
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    if b"transfer-encoding: chunked" in head:
        body = b""
        while size := int(await reader.readline(), 16):
            body += (await reader.readexactly(size + 2))[:-2]
        await reader.readline()
    else:
        body = await reader.readexactly(int(head.partition(b"content-length:")[2].partition(b"\r")[0]))
    return int(head[9:12]), body, b"connection: close" not in head


def example_requests(predictor: Any, count: int) -> list[dict[str, Any]]:
    """Windows with every station, which are the most work to parse."""
    shape = (count, len(predictor.stations), *predictor.inputs.shape)
    windows = np.random.default_rng(0).uniform(0.5, 1.5, shape).round(4).tolist()
    return [{"stations": dict(zip(predictor.stations, window, strict=True))} for window in windows]
