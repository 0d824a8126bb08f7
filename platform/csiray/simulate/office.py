"""An office: eight ESP32 stations round an access point, and one person walking to and fro.

It follows the office-like environment of the multi-station CroSSL paper (section IV-A).
"""

import numpy as np

from csiray import storage
from csiray.simulate import esp32, walking
from csiray.simulate.propagation import Link
from csiray.simulate.radio import random_mac
from csiray.simulate.room import Room
from csiray.simulate.timeline import START_UNIX_S, label_times, unix_text
from csiray.simulate.traffic import Traffic

STATIONS = 8
TRAFFIC = Traffic(rate_hz=20.4, jitter=0.25, loss=0.02, margin_s=1, outage_every_s=2400, outage_s=(2.5, 5))

_ROOM_M = (6.0, 5.0, 2.7)
_ACCESS_POINT_M = (3.0, 2.5, 1.0)
_LANE_X_M = (1.3, 4.7)
_LANE_IN_PICTURE = (0.166, 0.854)
# Real channels age. Without this, one station would fingerprint the lane far better than real ones do.
_DRIFT_M = 0.0015
_DRIFT_PERIOD_S = (10, 90)
_LABEL_HZ = 30
_DETECTOR_ERROR = 0.002


def write(out: str, seconds: float, rng: np.random.Generator) -> None:
    room = Room(_ROOM_M, rng)
    walker = _walker(rng)
    bodies = walking.bodies([walker])
    senders = {}
    for number, station in enumerate(room.around(STATIONS, 0.4, (0.8, 1.3)), start=1):
        rays = room.rays(station, np.array(_ACCESS_POINT_M))
        drifts = [walking.Wander(_DRIFT_M, _DRIFT_PERIOD_S, rng) for _ in rays]
        link = Link(rays, bodies, esp32.RADIO.band.carrier_hz, drifts)
        sender_rng, receiver_rng = rng.spawn(2)
        sent = TRAFFIC.sent(seconds, sender_rng)
        mac = random_mac(esp32.VENDOR, number, rng)
        senders[mac] = esp32.RADIO.listen(link, TRAFFIC, sent, seconds, receiver_rng)
    esp32.write(storage.join(out, "csi.csv"), senders, START_UNIX_S, rng)
    _write_positions(storage.join(out, "positions.csv"), walker, seconds, rng)


def _walker(rng: np.random.Generator) -> walking.Walker:
    lane_y_m = rng.uniform(1.5, 1.7)
    return walking.Walker(
        route=walking.to_and_fro((_LANE_X_M[0], lane_y_m), (_LANE_X_M[1], lane_y_m)),
        laps=walking.pace(rng.uniform(11, 13), rng.random(), walking.Wander(0.6, (15, 60), rng)),
        stray=walking.Wander(0.25, (7, 40), rng),
        height_m=rng.uniform(1.6, 1.85),
    )


def _write_positions(path: str, walker: walking.Walker, seconds: float, rng: np.random.Generator) -> None:
    """The walker's place across the picture, as a person detector would report it."""
    with storage.open_output(path) as file:
        file.write(b"time,x\n")
        for times_s in label_times(seconds, _LABEL_HZ):
            places = np.interp(walker.chest(times_s)[:, 0], _LANE_X_M, _LANE_IN_PICTURE)
            places += rng.normal(0, _DETECTOR_ERROR, len(places))
            rows = zip(times_s.tolist(), places.tolist(), strict=True)
            file.write("".join(f"{unix_text(time_s)},{x:.5f}\n" for time_s, x in rows).encode())
