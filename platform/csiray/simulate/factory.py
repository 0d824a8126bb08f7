"""A factory floor: nine Nexmon stations overhear one access point while five people walk their rounds.

It follows the factory-like environment of the multi-station CroSSL paper (section V-A).
"""

from collections.abc import Sequence

import numpy as np

from csiray import storage
from csiray.errors import InputError
from csiray.simulate import nexmon, walking
from csiray.simulate.camera import Camera
from csiray.simulate.propagation import Link
from csiray.simulate.radio import random_mac
from csiray.simulate.room import Room
from csiray.simulate.timeline import START_UNIX_S, label_times, unix_text
from csiray.simulate.traffic import Traffic

STATIONS = 9
TRAFFIC = Traffic(rate_hz=505, jitter=0.3, loss=0.01, margin_s=0.1, outage_every_s=1200, outage_s=(0.2, 1))
COATS = ((220, 40, 40), (40, 90, 230), (250, 210, 30), (30, 170, 70), (170, 50, 200))

_ROOM_M = (7.0, 5.0, 3.2)
_ACCESS_POINT_M = (0.7, 2.5, 1.2)
_PICTURE_HZ = 5


def write(out: str, seconds: float, rng: np.random.Generator) -> None:
    room = Room(_ROOM_M, rng)
    walkers = _walkers(rng)
    _write_pictures(storage.join(out, "pictures"), Camera(room), walkers, seconds)

    bodies = walking.bodies(walkers)
    mac = random_mac(nexmon.VENDOR, 1, rng)
    (sender_rng,) = rng.spawn(1)
    for number, station in enumerate(room.around(STATIONS, 0.3, (0.9, 1.3)), start=1):
        link = Link(room.rays(np.array(_ACCESS_POINT_M), station), bodies, nexmon.RADIO.band.carrier_hz)
        sent = TRAFFIC.sent(seconds, sender_rng)
        (receiver_rng,) = rng.spawn(1)
        blocks = nexmon.RADIO.listen(link, TRAFFIC, sent, seconds, receiver_rng)
        nexmon.write(storage.join(out, f"station{number}.pcap"), mac, blocks, START_UNIX_S, receiver_rng)


def _walkers(rng: np.random.Generator) -> list[walking.Walker]:
    """Three follow each other round the floor. Two cross it, at another pace."""
    round_the_floor = walking.oval((rng.uniform(3.6, 3.8), rng.uniform(2.3, 2.5)), (2.2, 1.5))
    lanes = [walking.to_and_fro((2.2, y), (5.2, y)) for y in rng.uniform((1.9, 2.7), (2.1, 2.9))]
    groups = [
        (rng.uniform(9, 10), [(round_the_floor, behind) for behind in (0, 0.22, 0.58)]),
        (rng.uniform(6, 7), list(zip(lanes, (0, 0.35), strict=True))),
    ]
    walkers = []
    for lap_s, members in groups:
        first_lap, together = rng.random(), walking.Wander(0.4, (20, 60), rng)
        for route, laps_behind in members:
            laps = walking.pace(lap_s, first_lap - laps_behind, together, walking.Wander(0.08, (5, 20), rng))
            walkers.append(walking.Walker(route, laps, walking.Wander(0.04, (4, 20), rng), rng.uniform(1.55, 1.9)))
    return walkers


def _write_pictures(folder: str, camera: Camera, walkers: Sequence[walking.Walker], seconds: float) -> None:
    times_s = np.concatenate(list(label_times(seconds, _PICTURE_HZ)))
    names = [f"{unix_text(time_s)}.png" for time_s in times_s.tolist()]
    # Pictures left by a longer run would be read as labels of this one.
    if strangers := sorted({name for name in storage.walk(folder) if name.endswith(".png")} - set(names)):
        raise InputError(
            f"{folder}: holds {len(strangers)} pictures of another recording, such as {strangers[0]}. "
            "Delete them, or choose another folder."
        )
    heights_m = [walker.height_m for walker in walkers]
    places = np.stack([walker.chest(times_s)[:, :2] for walker in walkers], axis=1)
    for name, at in zip(names, places, strict=True):
        storage.write_bytes(storage.join(folder, name), camera.png(at, heights_m, COATS))
