"""Nine stations at 500 Hz, each on its own connection, streamed in real time into `csiray serve`.

    csiray run factory_quick --out RUN
    python benchmarks/stream.py RUN/best [--seconds 600]

The frames are noise, since their content does not change the work. The delay runs from the last frame of a window
to its prediction at a viewer. Memory is the resident size of all the server's processes.
"""

import argparse
import asyncio
import json
import os
import time
from contextlib import suppress

import numpy as np
import psutil
from serve import CSIRAY, running
from websockets.asyncio.client import connect

from csiray.captures import mac_number
from csiray.datasets.specs import InputSpec
from csiray.features.windows import NS_PER_S, to_ns
from csiray.live import wire
from csiray.live.cutting import Cutter
from csiray.live.devices import TICK_S
from csiray.live.sender import stream_url

_ROWS = 10


async def send(url: str, inputs: InputSpec, position: int, rate_hz: int, seconds: float) -> int:
    assert inputs.radio is not None
    station, layout, count = inputs.radio.stations[position], inputs.radio.layout, round(rate_hz * TICK_S)
    shape = (count, len(layout.antennas), 2 * len(layout.subcarriers))
    csi = np.random.default_rng(position).normal(0, 100, shape).astype(np.float32).view(np.complex64)
    offsets_ns = np.arange(count) * to_ns(TICK_S) // count
    records = wire.as_records(offsets_ns, mac_number(station.transmitters[0]), csi, np.full(count, -50))
    async with connect(stream_url(url, "default", watch=False), compression=None, proxy=None) as socket:
        await socket.recv()
        start_ns = time.time_ns()
        ticks = range(start_ns, start_ns + to_ns(seconds), to_ns(TICK_S))
        for tick_ns in ticks:
            await asyncio.sleep((tick_ns - time.time_ns()) / NS_PER_S + TICK_S)
            records["time_ns"] = tick_ns + offsets_ns
            await socket.send(wire.pack([(station.name, records)]))
            await socket.recv()
    return len(ticks) * count


def usage(server: psutil.Process) -> tuple[float, float]:
    """Resident MiB, and processor seconds so far."""
    memory = seconds = 0.0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            memory += process.memory_info().rss / 2**20
            seconds += sum(process.cpu_times()[:2])
    return memory, seconds


async def soak(url: str, server: psutil.Process, rate_hz: int, seconds: float) -> None:
    async with connect(stream_url(url, "default", watch=True), proxy=None, max_size=None) as viewer:
        inputs = InputSpec.model_validate(json.loads(await viewer.recv())["inputs"])
        after_ns, stations = Cutter(inputs).reach[1], len(inputs.stations)
        print(f"{stations} stations of {inputs.shape[0]} features at {rate_hz} Hz")
        print(f"{'seconds':>8} {'answers':>8} {'median delay ms':>16} {'worst ms':>9} {'MiB':>7} {'cores':>6}")
        sending = asyncio.gather(*(send(url, inputs, at, rate_hz, seconds) for at in range(stations)))
        started_s = row_s = time.monotonic()
        delays_ms, used_s = [], usage(server)[1]
        while not sending.done():
            message = json.loads(await viewer.recv())
            if message["type"] == "prediction":
                delays_ms.append((time.time_ns() - message["time_ns"] - after_ns) / 1e6)
            if delays_ms and (now_s := time.monotonic()) - row_s >= seconds / _ROWS:
                memory, total_s = usage(server)
                row = f"{now_s - started_s:8.0f} {len(delays_ms):8} {np.median(delays_ms):16.0f} {max(delays_ms):9.0f}"
                print(f"{row} {memory:7.0f} {(total_s - used_s) / (now_s - row_s):6.2f}", flush=True)
                delays_ms, used_s, row_s = [], total_s, now_s
        await viewer.send('{"end": true}')
        while (message := json.loads(await viewer.recv()))["type"] != "end":
            pass
    accepted = sum(station.get("accepted", 0) for station in message["stations"].values())
    print(f"{accepted:,} of {sum(await sending):,} frames were accepted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundle", help="every station of it streams")
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--rate-hz", type=int, default=500, help="of each station")
    options = parser.parse_args()
    # A second replica would look like growing memory.
    command = [CSIRAY, "serve", options.bundle, "--port=0", "--address=local", "--set=replicas.max=1"]
    with running(command, env=os.environ | {"CSIRAY_API_KEY": ""}) as (process, url):
        asyncio.run(soak(url, psutil.Process(process.pid), options.rate_hz, options.seconds))


if __name__ == "__main__":
    main()
