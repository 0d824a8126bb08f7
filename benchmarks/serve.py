"""One replica of `csiray serve` beside a Ray Serve deployment with every setting left alone, for the same bundles of
the simulated office's 8 stations. 32 connections on loopback each post a window as soon as their last is answered. The
client shares the cores.
"""

import argparse
import json
import os
import signal
import socket
import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from inputs import simulated, trained
from load import Load, example_requests
from processes import CSIRAY, running
from rows import compare, figure

import csiray

METHODS = {"forest": "crossl_sma", "fusion": "fusion"}


def serve_by_default(named_bundles: Sequence[str]) -> None:
    """The deployment of Serve's own tutorial."""
    from csiray.cluster.session import ray_session

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with ray_session("local"):
        from ray import serve

        @serve.deployment
        class Default:
            def __init__(self, bundle: str) -> None:
                self.predictor = csiray.load(bundle)

            async def __call__(self, request: Any) -> Any:
                return self.predictor.predict((await request.json())["stations"])

        serve.start(http_options={"port": port})
        for name, bundle in (named.split("=", 1) for named in named_bundles):
            serve.run(Default.bind(bundle), name=name, route_prefix=f"/{name}")
        print(f"http://127.0.0.1:{port}", flush=True)
        signal.pause()


def measure(url: str, bodies: Sequence[bytes], connections: int, seconds: float) -> tuple[float, float]:
    """Requests a second, and the 99th percentile of their times in ms."""
    for duration_s in (min(seconds, 1), seconds):
        started_s = time.perf_counter()
        with Load(url, bodies, connections, most_s=duration_s) as load:
            time.sleep(duration_s)
    if load.failures():
        raise SystemExit(f"{url}: {load.failures()} of {len(load.latencies_s)} requests failed")
    return len(load.latencies_s) / (time.perf_counter() - started_s), np.percentile(load.latencies_s, 99) * 1000


def time_in_python(name: str, bundle: str) -> list[bytes]:
    """Gives the requests, as bodies."""
    predictor = csiray.load(bundle)
    requests, times_s = example_requests(predictor, 64), []
    for request in requests * 20:
        started_s = time.perf_counter()
        predictor.predict(request["stations"])
        times_s.append(time.perf_counter() - started_s)
    what = f"a window of {predictor.inputs.shape[0]} features a station through `Predictor.predict`, {name}"
    figure(what, np.median(times_s) * 1000, "ms", at_most=1)
    return [json.dumps(request).encode() for request in requests]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3, help="of each measurement")
    parser.add_argument("--connections", type=int, default=32)
    parser.add_argument("--serve-by-default", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve_by_default:
        return serve_by_default(options.serve_by_default)

    office = f"data.root={simulated('office', 240)}"
    bundles = {name: trained("office_quick", method, office) for name, method in METHODS.items()}
    bodies = {name: time_in_python(name, bundle) for name, bundle in bundles.items()}
    named, results = [f"{name}={bundle}" for name, bundle in bundles.items()], {name: [] for name in bundles}
    # One replica on each side, so that the figure is the mode's and not the autoscaler's.
    for command in (
        [sys.executable, __file__, "--serve-by-default", *named],
        [CSIRAY, "serve", *named, "--port=0", "--address=local", "--set=replicas.max=1"],
    ):
        with running(command, env=os.environ | {"CSIRAY_API_KEY": ""}) as (_, url):
            origin = "/".join(url.split("/")[:3])
            for name, own in results.items():
                own.append(measure(f"{origin}/{name}", bodies[name], options.connections, options.seconds))
    for name, ((slow, slow_p99), (fast, fast_p99)) in results.items():
        compare(f"serving, {name}", fast, "default Serve", slow, "requests/s", aim=5)
        compare(f"serving, {name}: 99th percentile", fast_p99, "default Serve", slow_p99, "ms", aim=1)
    return None


if __name__ == "__main__":
    main()
