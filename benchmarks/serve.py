"""`csiray serve` beside a default Ray Serve deployment of the same bundle, under the same load on loopback.

python benchmarks/serve.py RUN/best [--seconds 5] [--connections 32]
"""

import argparse
import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

CSIRAY = str(Path(sys.executable).with_name("csiray"))


@contextmanager
def running(command: Sequence[str], **options: Any) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """A server that prints its URL when it is ready."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            assert process.stdout is not None
            line = process.stdout.readline()
            if "http://127.0.0.1:" not in line:
                raise RuntimeError(f"{command[0]} did not start on loopback: {line}")
            yield process, line.split()[-1]
        finally:
            process.terminate()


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


def serve_by_default(bundle: str) -> None:
    """The deployment of Serve's own tutorial: every setting is left alone."""
    from csiray.cluster.session import ray_session

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with ray_session("local", {"RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1"}):
        from ray import serve

        @serve.deployment
        class Default:
            def __init__(self) -> None:
                import csiray

                self.predictor = csiray.load(bundle)

            async def __call__(self, request: Any) -> Any:
                return self.predictor.predict((await request.json())["stations"])

        serve.start(http_options={"port": port})
        serve.run(Default.bind())
        print(f"http://127.0.0.1:{port}", flush=True)
        signal.pause()


def measure(url: str, bodies: Sequence[bytes], connections: int, seconds: float) -> tuple[float, float, float, int]:
    """Requests a second, the median and 99th percentile in ms, and failures."""
    for duration_s in (min(seconds, 1), seconds):
        started_s = time.perf_counter()
        with Load(url, bodies, connections, most_s=duration_s) as load:
            time.sleep(duration_s)
    median, p99 = np.percentile(load.latencies_s, [50, 99]) * 1000
    return len(load.latencies_s) / (time.perf_counter() - started_s), median, p99, load.failures()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundle", help="of a window model")
    parser.add_argument("--seconds", type=float, default=5, help="of each measurement")
    parser.add_argument("--connections", type=int, default=32)
    parser.add_argument("--serve-by-default", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    bundle = os.path.abspath(options.bundle)
    if options.serve_by_default:
        return serve_by_default(bundle)

    import csiray

    predictor = csiray.load(bundle)
    requests, times_s = example_requests(predictor, 64), []
    for request in requests * 20:
        started_s = time.perf_counter()
        predictor.predict(request["stations"])
        times_s.append(time.perf_counter() - started_s)
    size = f"{len(predictor.stations)} stations of {predictor.inputs.shape[0]} features"
    print(f"{predictor.name}, {size}: {np.median(times_s) * 1000:.3f} ms a window in Python (median)")

    bodies = [json.dumps(request).encode() for request in requests]
    # One replica on each side, so that the figure is the mode's and not the autoscaler's.
    commands = {
        "default Serve": [sys.executable, __file__, bundle, "--serve-by-default"],
        "csiray serve": [CSIRAY, "serve", bundle, "--port=0", "--address=local", "--set=replicas.max=1"],
    }
    print(f"{'':14} {'connections':>11} {'requests/s':>10} {'median ms':>10} {'p99 ms':>8} {'failed':>7}")
    rates = []
    for name, command in commands.items():
        with running(command, env=os.environ | {"CSIRAY_API_KEY": ""}) as (_, url):
            for connections in (1, options.connections):
                rate, median, p99, failed = measure(url, bodies, connections, options.seconds)
                print(f"{name:14} {connections:11} {rate:10.0f} {median:10.2f} {p99:8.2f} {failed:7}", flush=True)
        rates.append(rate)
    print(f"{rates[1] / rates[0]:.1f}x the requests a second at {options.connections} connections")
    return None


if __name__ == "__main__":
    main()
