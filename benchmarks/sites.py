"""Simulated sites of other shapes than the shipped scenes: few or many stations, antennas and files."""

from functools import partial

import numpy as np
from inputs import generated

from csiray.simulate import VERSION, esp32, nexmon, walking
from csiray.simulate.propagation import Link
from csiray.simulate.radio import random_mac
from csiray.simulate.room import Room
from csiray.simulate.timeline import START_UNIX_S
from csiray.simulate.traffic import Traffic


class Hall:
    """One walker, between an access point and stations round the walls."""

    def __init__(self, stations):
        self.rng = rng = np.random.default_rng(0)
        self.room = Room((8.0, 6.0, 3.0), rng)
        self.places = self.room.around(stations, 0.4, (0.8, 1.3))
        laps = walking.pace(10, 0, walking.Wander(0.5, (15, 60), rng))
        self.walker = walking.Walker(walking.oval((4, 3), (2.5, 1.8)), laps, walking.Wander(0.1, (7, 40), rng), 1.7)

    def listen(self, radio, place, rate_hz, seconds):
        traffic = Traffic(rate_hz, jitter=0.25, loss=0, margin_s=0, outage_every_s=np.inf, outage_s=(0, 0))
        link = Link(self.room.rays(np.array([4, 3, 1.0]), place), walking.bodies([self.walker]), radio.band.carrier_hz)
        return radio.listen(link, traffic, traffic.sent(seconds, np.random.default_rng(0)), seconds, self.rng)

    def write_labels(self, path, seconds):
        times_s = np.arange(0, seconds, 0.05)
        rows = np.column_stack([START_UNIX_S + times_s, self.walker.chest(times_s)[:, :2]])
        np.savetxt(path, rows, "%.3f", ",", header="time,x,y", comments="")


def one_log(folder, stations, seconds):
    """An ESP32 that hears every station at 20 Hz."""
    hall = Hall(stations)
    senders = {
        random_mac(esp32.VENDOR, number, hall.rng): hall.listen(esp32.RADIO, place, 20, seconds)
        for number, place in enumerate(hall.places)
    }
    esp32.write(str(folder / "csi.csv"), senders, START_UNIX_S, hall.rng)
    hall.write_labels(folder / "labels.csv", seconds)


def pcaps(folder, stations, antennas, rate_hz, seconds):
    """A Nexmon capture for each station, with a packet of 256 subcarriers for each antenna of each frame."""
    hall = Hall(stations)
    mac = random_mac(nexmon.VENDOR, 1, np.random.default_rng(0))
    for number, place in enumerate(hall.places, 1):
        heard = [hall.listen(nexmon.RADIO, place + 0.02 * core, rate_hz, seconds) for core in range(antennas)]
        with (folder / f"station{number}.pcap").open("wb") as file:
            file.write(nexmon.FILE_HEADER)
            for blocks in zip(*heard, strict=True):
                records = np.column_stack([nexmon.as_records(mac, frames, START_UNIX_S) for frames in blocks])
                records["core_and_stream"] = np.arange(antennas)
                file.write(records.tobytes())
    hall.write_labels(folder / "labels.csv", seconds)


def takes(folder, count):
    """Takes of 2 s, each a folder with two ESP32 logs and their labels. Their frames are all the same."""
    hall = Hall(2)
    heard = [list(hall.listen(esp32.RADIO, place, 50, 2)) for place in hall.places]
    mac = random_mac(esp32.VENDOR, 1, hall.rng)
    for number in range(count):
        take = folder / ("sit", "walk")[number % 2] / f"take{number}"
        for station, blocks in enumerate(heard, 1):
            esp32.write(str(take / f"station{station}.csv"), {mac: blocks}, START_UNIX_S, hall.rng)
        hall.write_labels(take / "labels.csv", 2)


def site(write, **sizes):
    name = "-".join([write.__name__, *map(str, sizes.values()), f"v{VERSION}"])
    return generated(name, partial(write, **sizes))
