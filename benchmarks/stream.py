"""Nine stations at 500 Hz, each on its own connection, stream for a minute into `csiray serve`, whose `fusion` model
predicts pictures 10 times a second. The frames are noise, since their content does not change the work. The delay runs
from the last frame of a window to its prediction at a viewer. Memory is the resident size of all the server's
processes. `--seconds 600` is the longer check that it stays flat.
"""

import argparse
import asyncio
import json
import os
import time
from contextlib import suppress

import numpy as np
import psutil
from inputs import simulated, trained
from processes import CSIRAY, running
from rows import figure
from websockets.asyncio.client import connect

from csiray.captures import mac_number
from csiray.datasets.specs import InputSpec
from csiray.features.windows import NS_PER_S, to_ns
from csiray.live import wire
from csiray.live.cutting import Cutter
from csiray.live.devices import TICK_S
from csiray.live.sender import stream_url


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
    """Resident MB, and processor seconds so far."""
    memory = seconds = 0.0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            memory += process.memory_info().rss / 1e6
            seconds += sum(process.cpu_times()[:2])
    return memory, seconds


async def soak(url: str, server: psutil.Process, rate_hz: int, seconds: float) -> None:
    async with connect(stream_url(url, "default", watch=True), proxy=None, max_size=None) as viewer:
        inputs = InputSpec.model_validate(json.loads(await viewer.recv())["inputs"])
        after_ns, stations = Cutter(inputs).reach[1], len(inputs.stations)
        sending = asyncio.gather(*(send(url, inputs, at, rate_hz, seconds) for at in range(stations)))
        started_s, delays_ms, settled = time.monotonic(), [], None
        while not sending.done():
            message = json.loads(await viewer.recv())
            if message["type"] == "prediction":
                delays_ms.append((time.time_ns() - message["time_ns"] - after_ns) / 1e6)
            if not settled and time.monotonic() - started_s >= seconds / 4:
                settled = time.monotonic(), *usage(server)
        elapsed_s, grown_mb, used_s = np.subtract(ended := (time.monotonic(), *usage(server)), settled)
        await viewer.send('{"end": true}')
        while (message := json.loads(await viewer.recv()))["type"] != "end":
            pass
    accepted = sum(station.get("accepted", 0) for station in message["stations"].values())
    sent = sum(await sending)
    figure("frames", sent, "sent")
    figure("frames", accepted, "accepted", at_least=sent)
    figure("delay", np.median(delays_ms), "ms at the median")
    figure("delay", max(delays_ms), "ms at worst", at_most=1000)
    figure("the server's processor use", used_s / elapsed_s, "cores")
    figure("the server's memory", ended[1], "MB at the end")
    figure("the server's memory", grown_mb, "MB more than after a quarter of the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--rate-hz", type=int, default=500, help="of each station")
    options = parser.parse_args()
    bundle = trained("factory_quick", "fusion", f"data.root={simulated('factory', 5)}", "data.window.labeled_hz=10")
    # A second replica would look like growing memory.
    command = [CSIRAY, "serve", bundle, "--port=0", "--address=local", "--set=replicas.max=1"]
    with running(command, env=os.environ | {"CSIRAY_API_KEY": ""}) as (process, url):
        asyncio.run(soak(url, psutil.Process(process.pid), options.rate_hz, options.seconds))


if __name__ == "__main__":
    main()
