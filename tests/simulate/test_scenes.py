import csv
import re
from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.ensemble import ExtraTreesRegressor

import csiray
from csiray.errors import InputError
from csiray.simulate import SCENES, simulate
from csiray.simulate.timeline import START_UNIX_S, label_times, unix_text

SECONDS = {"office": 120, "factory": 2.1, "activity": 31}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    root = tmp_path_factory.mktemp("scenes")
    for scene in SCENES:
        simulate(scene, str(root / scene), seconds=SECONDS[scene])
    return root


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_covers(times_s, start_s, seconds, rate_hz):
    assert start_s - 1.01 < times_s[0] < start_s
    assert start_s + seconds < times_s[-1] < start_s + seconds + 1.01
    assert len(times_s) / np.ptp(times_s) == pytest.approx(rate_hz, rel=0.05)


@pytest.mark.parametrize(
    ("seconds", "rate_hz", "count"), [(1200, 30, 36_001), (1200, 5, 6001), (1.1, 30, 34), (1.05, 5, 7)]
)
def test_labels_run_from_the_start_to_the_end_inclusive(seconds, rate_hz, count):
    texts = [unix_text(time_s, 100) for block in label_times(seconds, rate_hz) for time_s in block]
    assert len(texts) == len(set(texts)) == count
    assert (texts[0], texts[-1]) == ("100.000000", f"{100 + seconds:.6f}")


def test_office_has_eight_stations_that_cover_the_positions(simulated, read_esp32):
    capture, host_s = read_esp32(simulated / "office/csi.csv")
    assert len(set(capture.mac)) == 8
    assert (np.diff(host_s) >= 0).all()
    for mac in set(capture.mac):
        assert_covers(host_s[np.array(capture.mac) == mac], START_UNIX_S, 120, 20)
    assert set(np.flatnonzero(capture.csi.any(axis=0))) == {*range(1, 27), *range(38, 64)}
    positions = np.genfromtxt(simulated / "office/positions.csv", delimiter=",", names=True)
    np.testing.assert_allclose(positions["time"] - START_UNIX_S, np.arange(3601) / 30, atol=1e-6)
    np.testing.assert_allclose([positions["x"].min(), positions["x"].max()], [0.166, 0.854], atol=0.01)


def test_office_amplitudes_tell_the_position_later_on(simulated, read_esp32):
    capture, host_s = read_esp32(simulated / "office/csi.csv")
    amplitude = abs(capture.csi) / np.linalg.norm(capture.csi, axis=1, keepdims=True)
    times_s, x = np.loadtxt(simulated / "office/positions.csv", delimiter=",", skiprows=1)[::10].T
    stations = [np.array(capture.mac) == mac for mac in sorted(set(capture.mac))]
    windows = [own & (abs(host_s - times_s[:, None]) <= 1) for own in stations]
    features = np.hstack([inside @ amplitude / inside.sum(axis=1, keepdims=True).clip(1) for inside in windows])
    forest = ExtraTreesRegressor(20, max_features=0.2, random_state=0).fit(features[:270], x[:270])
    assert np.sqrt(np.mean((forest.predict(features[280:]) - x[280:]) ** 2)) < x[280:].std() / 2


def test_factory_stations_overhear_the_same_frames(simulated, read_nexmon):
    captures = [read_nexmon(simulated / f"factory/station{number}.pcap") for number in range(1, 10)]
    assert len({bytes(mac.tolist()) for capture, _ in captures for mac in capture.src_addr}) == 1
    for _, host_s in captures:
        assert_covers(host_s, START_UNIX_S, 2.1, 500)
    for (one, one_s), (other, other_s) in pairwise(captures):
        shared, in_one, in_other = np.intersect1d(one.seq, other.seq, return_indices=True)
        assert 0.95 * one.count < len(shared) < one.count
        np.testing.assert_array_equal(one_s[in_one], other_s[in_other])


def test_factory_pictures_are_named_by_time_and_all_differ(simulated):
    paths = sorted((simulated / "factory/pictures").iterdir())
    times_s = [*np.arange(11) / 5, 2.1]
    assert [path.name for path in paths] == [f"{START_UNIX_S + time_s:.6f}.png" for time_s in times_s]
    pictures = np.array([Image.open(path) for path in paths])
    assert pictures.shape == (12, 64, 128, 3)
    assert len({picture.tobytes() for picture in pictures}) == 12


def test_activity_labels_are_balanced_shuffled_and_covered(simulated, read_esp32):
    orders = set()
    for subject in range(1, 7):
        folder = simulated / f"activity/subject{subject}"
        rows = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
        order = tuple(row["label"] for row in rows)
        assert Counter(order) == Counter(["walk", "run", "sit", "fall", "wave", "jump"])
        orders.add(order)
        starts_s, ends_s = np.array([(row["start"], row["end"]) for row in rows], float).T
        np.testing.assert_allclose(ends_s - starts_s, 3, atol=1e-6)
        assert (starts_s[1:] - ends_s[:-1] > 1).all()
        for station in range(1, 5):
            capture, host_s = read_esp32(folder / f"station{station}.csv")
            assert len(set(capture.mac)) == 1
            assert_covers(host_s, starts_s[0] // 1, 31, 100)
    assert len(orders) > 1


@pytest.mark.parametrize(
    ("pattern", "files"), [("office/csi.csv", 1), ("factory/*.pcap", 9), ("activity/*/station*.csv", 24)]
)
def test_csiray_reads_every_capture_whole(pattern, files, simulated, read_esp32, read_nexmon):
    paths = list(simulated.glob(pattern))
    assert len(paths) == files
    for path in paths:
        expected, host_s = (read_nexmon if path.suffix == ".pcap" else read_esp32)(path)
        capture = csiray.read(str(path))
        assert (capture.rejected, capture.reboots) == ({}, 0)
        assert np.array_equal(capture.csi[:, 0], expected.csi)
        assert abs(capture.times_ns["host"] / 1e9 - host_s).max() < 1e-6


@pytest.mark.parametrize("scene", SCENES)
def test_the_bytes_depend_on_the_seed_and_not_on_the_destination(scene, tmp_path):
    seconds = SCENES[scene].shortest_s
    simulate(scene, str(tmp_path / "first"), seconds=seconds, seed=1)
    simulate(scene, (tmp_path / "again").as_uri(), seconds=seconds, seed=1)
    simulate(scene, str(tmp_path / "other"), seconds=seconds, seed=2)
    first, again, other = (contents(tmp_path / name) for name in ("first", "again", "other"))
    assert first == again
    assert first.keys() == other.keys()
    assert all(first[name] != other[name] for name in first if name.name != "labels.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scene": "kitchen"}, "office, factory, activity"),
        ({"seconds": 0}, "seconds is 0"),
        ({"seconds": float("nan")}, "seconds is nan"),
        ({"seconds": float("inf")}, "seconds is inf"),
        ({"seconds": "10"}, "seconds is '10'"),
        ({"scene": "activity", "seconds": 4}, "from 5 up"),
        ({"seed": -1}, "seed is -1"),
        ({"seed": 0.5}, "seed is 0.5"),
        ({"out": ""}, "out is empty"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(arguments, message, tmp_path):
    with pytest.raises(InputError, match=message):
        simulate(**{"scene": "office", "out": str(tmp_path)} | arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("out", "message"), [("file", "is a file"), ("file/below", "cannot be written")])
def test_an_unusable_destination_is_refused(out, message, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        simulate("office", str(tmp_path / out), seconds=1)


def test_a_factory_run_may_be_repeated_but_not_mixed_with_a_longer_one(tmp_path):
    for _ in range(2):
        simulate("factory", str(tmp_path), seconds=1.4)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="2 pictures of another recording"):
        simulate("factory", str(tmp_path), seconds=1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("scene", SCENES)
def test_only_an_earlier_simulation_is_replaced(scene, tmp_path):
    write = partial(simulate, scene, str(tmp_path), seconds=SCENES[scene].shortest_s)
    write()
    (tmp_path / ".simulated").unlink()
    real = contents(tmp_path)
    assert all(re.fullmatch(SCENES[scene].files, str(name)) for name in real)
    with pytest.raises(InputError, match="not simulated and would be lost"):
        write(seed=1)
    assert contents(tmp_path) == real
    (tmp_path / ".simulating").touch()
    write(seed=1)
    assert contents(tmp_path).keys() ^ real.keys() == {Path(".simulated")}
