"""Activity recognition: six people in turn perform six activities between a transmitter and four ESP32s."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from csiray import storage
from csiray.simulate import esp32, movements
from csiray.simulate.propagation import Bodies, Link
from csiray.simulate.radio import random_mac
from csiray.simulate.room import Room
from csiray.simulate.timeline import START_UNIX_S, unix_text
from csiray.simulate.traffic import Traffic
from csiray.simulate.walking import ADULT_M, Wander

SUBJECTS = 6
STATIONS = 4
TRAFFIC = Traffic(rate_hz=101, jitter=0.1, loss=0.01, margin_s=0.1, outage_every_s=1200, outage_s=(0.1, 0.4))
ACTIVITY_S = 3.0
# A slot holds a moment of standing still, one activity, and the return to standing.
SLOT_S = 5.0

_STILL_S = (0.2, 0.6)
_ROOM_M = (6.0, 5.0, 2.7)
_TRANSMITTER_M = (0.6, 2.5, 1.1)
_SPOT_M = (3.0, 2.5, 0.0)
_DAY_S = 86_400


class Trial(NamedTuple):
    """One activity. At a `pace` above 1 the movement is over before its label is."""

    label: str
    start_s: float
    pace: float
    heading: float


@dataclass(frozen=True)
class Subject:
    """A person `size` times as tall as the usual adult, who sways in x and y about `spot_m`."""

    size: float
    spot_m: np.ndarray
    sway: tuple[Wander, Wander]
    trials: list[Trial]

    def positions(self, times_s: np.ndarray) -> np.ndarray:
        """The body's parts in the room, `(frames, parts, 3)`."""
        poses = np.empty((len(times_s), *movements.STANDING.shape))
        slots = np.clip(times_s // SLOT_S, 0, len(self.trials) - 1).astype(int)
        for slot in np.unique(slots):
            poses[slots == slot] = self._poses(slot, times_s[slots == slot])
        for axis, sway in enumerate(self.sway):
            poses[..., axis] += sway(times_s)[:, None]
        return self.spot_m + self.size * poses

    def _poses(self, slot: int, times_s: np.ndarray) -> np.ndarray:
        trial, following = self.trials[slot], self.trials[min(slot + 1, len(self.trials) - 1)]
        progress = np.clip((times_s - trial.start_s) * trial.pace / ACTIVITY_S, 0, 1)
        moving = movements.turned(movements.MOVEMENTS[trial.label](progress), trial.heading)
        ready = movements.turned(movements.STANDING, following.heading)
        recovered = movements.ease(times_s, trial.start_s + ACTIVITY_S, (slot + 1) * SLOT_S)
        return moving + recovered[:, None, None] * (ready - moving)

    def bodies(self) -> Bodies:
        return Bodies(
            positions=self.positions,
            cross_section_m2=movements.CROSS_SECTION_M2 * self.size**2,
            shadow_radius_m=movements.SHADOW_RADIUS_M * self.size,
            shadow_db=movements.SHADOW_DB * self.size,
        )


def write(out: str, seconds: float, rng: np.random.Generator) -> None:
    room = Room(_ROOM_M, rng)
    mac = random_mac(esp32.VENDOR, 1, rng)
    rays = [room.rays(np.array(_TRANSMITTER_M), at) for at in room.around(STATIONS, 0.4, (0.8, 1.3))]
    for index, subject_rng in enumerate(rng.spawn(SUBJECTS)):
        folder = storage.join(out, f"subject{index + 1}")
        start_unix_s = START_UNIX_S + index * _DAY_S * (1 + int(seconds // _DAY_S))
        subject = draw_subject(seconds, subject_rng)
        sender_rng, *receiver_rngs = subject_rng.spawn(1 + STATIONS)
        for station, receiver_rng in enumerate(receiver_rngs):
            link = Link(rays[station], subject.bodies(), esp32.RADIO.band.carrier_hz)
            blocks = esp32.RADIO.listen(link, TRAFFIC, TRAFFIC.sent(seconds, sender_rng), seconds, receiver_rng)
            path = storage.join(folder, f"station{station + 1}.csv")
            esp32.write(path, {mac: blocks}, start_unix_s, receiver_rng)
        _write_labels(storage.join(folder, "labels.csv"), subject.trials, start_unix_s)


def draw_subject(seconds: float, rng: np.random.Generator) -> Subject:
    """A person with one trial a slot. Each round has every activity once, in a fresh order."""
    size, usual_pace = rng.uniform(1.5, 1.9) / ADULT_M, rng.uniform(1.0, 1.25)
    spot_m = _SPOT_M + rng.uniform(-0.5, 0.5, 3) * (1, 1, 0)
    sway = Wander(0.03, (2, 8), rng), Wander(0.03, (2, 8), rng)
    trials: list[Trial] = []
    waiting: list[str] = []
    for slot in range(int(seconds // SLOT_S)):
        waiting = waiting or rng.permutation(list(movements.MOVEMENTS)).tolist()
        start_s = round(slot * SLOT_S + rng.uniform(*_STILL_S), 2)
        trials.append(Trial(waiting.pop(), start_s, usual_pace * rng.uniform(1, 1.25), rng.uniform(0, 2 * np.pi)))
    return Subject(size, spot_m, sway, trials)


def _write_labels(path: str, trials: list[Trial], start_unix_s: int) -> None:
    rows = ["start,end,label\n"]
    for trial in trials:
        start, end = (unix_text(trial.start_s + after_s, start_unix_s) for after_s in (0, ACTIVITY_S))
        rows.append(f"{start},{end},{trial.label}\n")
    storage.write_bytes(path, "".join(rows).encode())
