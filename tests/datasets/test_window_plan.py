"""Datasets of windows from ESP32 logs that the tests write, against what those logs were written from."""

import os
import pickle

import numpy as np
import pytest
from tests.local import run_tasks

from csiray import storage
from csiray.config.data import DataConfig
from csiray.datasets.planning import dataset_key, describe_dataset, plan_dataset
from csiray.datasets.recordings import find_recordings
from csiray.datasets.store import Dataset, write_manifest, write_shard
from csiray.datasets.window_plan import plan_windows
from csiray.errors import InputError
from csiray.simulate import simulate

START_S = 1_700_000_000
FIRST, SECOND, PHONE = "aa:00:00:00:00:01", "aa:00:00:00:00:02", "bb:00:00:00:00:09"
USEFUL_BINS = [*range(6, 32), *range(33, 59)]
ROW = "CSI_DATA,AP,{mac},-50,11,0,0,0,0,0,0,0,0,0,-95,0,6,2,{device},0,99,0,0,1.0,128,[{values} ],{host:.3f}\n"
ALL_FEATURES = ["amplitude", "deviation", "phase", "delay", "rssi"]


def write_log(path, streams, shift_s=0.0):
    """`streams` gives each MAC's times in milliseconds. Returns each MAC's normalised amplitudes."""
    random, rows, amplitudes = np.random.default_rng(len(streams)), [], {}
    for mac, times_ms in streams.items():
        pairs = np.zeros((len(times_ms), 64, 2), int)
        pairs[:, USEFUL_BINS] = random.integers(5, 40, (len(times_ms), 52, 2)) * random.choice([-1, 1], (52, 2))
        amplitude = np.hypot(*pairs[:, USEFUL_BINS].transpose(2, 0, 1))
        amplitudes[mac] = amplitude / np.sqrt((amplitude**2).mean(axis=1, keepdims=True))
        rows += [(time_ms, mac, " ".join(map(str, own.ravel()))) for time_ms, own in zip(times_ms, pairs, strict=True)]
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        ROW.format(mac=mac, device=time_ms * 1000, values=values, host=START_S + shift_s + time_ms / 1000)
        for time_ms, mac, values in sorted(rows)
    ]
    path.write_text("".join(lines))
    return amplitudes


def write_labels(path, first_s=0, last_s=40):
    path.write_text(
        "time,x\n" + "".join(f"{START_S + t / 10:.1f},{t / 10}\n" for t in range(10 * first_s, 10 * last_s + 1))
    )


def steady(seed=0, last_ms=40_000):
    return np.unique([0, *np.random.default_rng(seed).integers(0, last_ms, last_ms // 70), last_ms])


def data_config(root, **settings):
    window = {"width_s": 0.5, "labeled_hz": 10, "unlabeled_hz": 30}
    return DataConfig(
        **{"root": str(root), "captures": "csi.csv", "labels": {"path": "x.csv"}, "window": window} | settings
    )


def build(data, folder, protocol="strict", **options):
    plan = plan_windows(data, protocol, find_recordings(data), run_tasks, **options)
    parts = [part for n, shard in enumerate(plan.shards) for part in write_shard(str(folder), f"{n:05}", shard)]
    write_manifest(str(folder), "key", plan, parts)
    return Dataset(folder)


@pytest.fixture
def room(tmp_path):
    """Two irregular stations, one with an outage, and a passing phone."""
    second = steady(1)
    streams = {FIRST: steady(), SECOND: second[(second < 9000) | (second > 14_000)], PHONE: np.arange(5000, 5012)}
    amplitudes = write_log(tmp_path / "room/csi.csv", streams)
    write_labels(tmp_path / "room/x.csv")
    return tmp_path / "room", streams, amplitudes


@pytest.mark.parametrize(("align", "before_ms", "after_ms"), [("center", 250, 250), ("causal", 500, 0)])
def test_windows_equal_a_slow_reference(room, tmp_path, align, before_ms, after_ms):
    root, streams, amplitudes = room
    dataset = build(data_config(root, window={"width_s": 0.5, "align": align}), tmp_path / "set", shard_bytes=50_000)
    assert dataset.manifest.inputs.stations == (FIRST, SECOND)
    for kind in ("labeled", "unlabeled"):
        samples = dataset.load(None, kind=kind)
        assert len(samples) > 300
        assert not samples.present.all()
        for features, present, time_ns in zip(samples.features, samples.present, samples.time_ns, strict=True):
            at_ms = (time_ns - START_S * 10**9) / 1e6
            for station, mac in enumerate((FIRST, SECOND)):
                inside = amplitudes[mac][(streams[mac] >= at_ms - before_ms) & (streams[mac] <= at_ms + after_ms)]
                assert present[station] == (len(inside) > 0)
                np.testing.assert_allclose(features[station], inside.mean(axis=0) if len(inside) else 0, atol=1e-5)
    labeled = dataset.load(None)
    np.testing.assert_allclose(labeled.target[:, 0], labeled.time_ns / 1e9 - START_S, atol=1e-5)
    assert f"{PHONE} (12)" in "\n".join(describe_dataset(dataset.manifest))


def test_any_number_of_shards_gives_the_same_bits(room, tmp_path):
    data = data_config(room[0], window={"features": ALL_FEATURES})
    few, many = build(data, tmp_path / "few"), build(data, tmp_path / "many", shard_bytes=60_000)
    assert len(many.manifest.parts) > 10 * len(few.manifest.parts)
    for kind in ("labeled", "unlabeled"):
        for name, values in vars(few.load(None, kind=kind)).items():
            assert np.array_equal(values, getattr(many.load(None, kind=kind), name)), name


@pytest.mark.parametrize("folds", [None, 4])
def test_no_frame_is_in_two_splits(room, tmp_path, folds):
    write_labels(room[0] / "x.csv", 5, 30)
    dataset = build(data_config(room[0], split={"by": "time", "folds": folds}), tmp_path / "set")
    for fold in range(folds or 1):
        unlabeled = dataset.load("train", fold, "unlabeled").time_ns
        assert unlabeled.max() > (START_S + 39) * 10**9, "frames beyond the labels are for pre-training"
        train = np.concatenate([dataset.load("train", fold).time_ns, unlabeled])
        validation, test = (dataset.load(split, fold).time_ns for split in ("validation", "test"))
        for one, other in ((train, validation), (train, test), (validation, test)):
            assert np.abs(one[:, None] - other).min() > 500_000_000


def test_the_papers_protocol_gives_the_papers_office_counts(tmp_path):
    simulate("office", str(tmp_path), seconds=1200)
    window = {"width_s": 2, "labeled_hz": 30, "unlabeled_hz": 160}
    manifest = build(
        data_config(tmp_path, labels={"path": "positions.csv"}, window=window), tmp_path / "set", "paper"
    ).manifest
    assert manifest.counts("unlabeled", 0, "train").total() == 134_400
    assert [manifest.counts("labeled", 0, split).total() for split in ("train", "validation", "test")] == [
        25_200,
        5400,
        5400,
    ]


def test_a_doubtful_transmitter_stops_the_run_until_stations_are_named(tmp_path):
    write_log(tmp_path / "csi.csv", {FIRST: steady(), PHONE: steady(2, 8000)})
    write_labels(tmp_path / "x.csv")
    with pytest.raises(InputError, match=f"whether {PHONE} is a station.*{FIRST}"):
        build(data_config(tmp_path), tmp_path / "set")
    named = data_config(tmp_path, stations={"door": FIRST.upper().replace(":", "-")})
    assert build(named, tmp_path / "set").manifest.inputs.stations == ("door",)


def test_a_station_that_is_silent_for_a_recording_is_missing_and_not_the_phone(tmp_path):
    for run in (1, 2, 3, 4):
        write_log(tmp_path / f"{run}/a.csv", {FIRST: steady(run)})
        write_log(tmp_path / f"{run}/b.csv", {PHONE: np.arange(900, 905)} if run == 2 else {FIRST: steady(9)})
        write_labels(tmp_path / f"{run}/x.csv")
    data = data_config(tmp_path, captures="{run}/{station}.csv", labels={"path": "{run}/X.CSV"}, split={"by": "run"})
    dataset = build(data, tmp_path / "set")
    samples = dataset.load(None)
    assert dataset.manifest.inputs.stations == ("a", "b")
    assert not samples.present[samples.recording == 1, 1].any()
    assert samples.present[samples.recording == 0, 1].any()
    assert "silent in 1 recording" in "\n".join(dataset.manifest.notes)


def test_sources_that_do_not_overlap_are_refused_until_an_offset_is_given(tmp_path):
    write_log(tmp_path / "a.csv", {FIRST: steady()})
    write_log(tmp_path / "b.csv", {SECOND: steady(1)}, shift_s=3600)
    write_labels(tmp_path / "x.csv")
    with pytest.raises(InputError, match=r"overlaps no other capture.*offsets_s"):
        build(data_config(tmp_path, captures="{station}.csv"), tmp_path / "set")
    shifted = data_config(tmp_path, captures="{station}.csv", offsets_s={"b": -3600})
    assert build(shifted, tmp_path / "set").load(None).present.mean() > 0.95
    with pytest.raises(InputError, match=r"do not overlap the captures.*add 3600\.000"):
        build(data_config(tmp_path, captures="b.csv"), tmp_path / "other")


def test_device_clocks_are_never_lined_up_by_assumption(tmp_path):
    for name in "ab":
        write_log(tmp_path / f"{name}.csv", {FIRST: 7000 + steady()})
        lines = (tmp_path / f"{name}.csv").read_text().splitlines()
        (tmp_path / f"{name}.csv").write_text("".join(line.rpartition(",")[0] + "\n" for line in lines))
    (tmp_path / "x.csv").write_text("time,x\n" + "".join(f"{t / 10},{t}\n" for t in range(401)))
    with pytest.raises(InputError, match="no wall clock"):
        build(data_config(tmp_path, captures="{station}.csv"), tmp_path / "set")
    dataset = build(data_config(tmp_path, captures="{station}.csv", clock="first_frame"), tmp_path / "set")
    assert dataset.load("train").time_ns[0] == 0


@pytest.mark.parametrize(("name", "share"), [("csi.csv", 0), ("csi.csv", 1), ("x.csv", 0.5)])
def test_the_key_sees_a_change_that_keeps_size_and_time_but_not_a_move(room, name, share):
    def key(root):
        return dataset_key(data_config(root), "strict", find_recordings(data_config(root)))

    write_labels(room[0] / "x.csv", 0, 4000)
    before, moved = key(room[0]), room[0].rename(room[0].with_name("moved"))
    assert key(moved) == before
    status, content = (moved / name).stat(), bytearray((moved / name).read_bytes())
    content[int(share * (len(content) - 1))] ^= 1
    (moved / name).write_bytes(content)
    os.utime(moved / name, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert key(moved) != before


def test_the_key_is_stable_in_an_object_store(bucket):
    def key():
        return dataset_key(data_config(bucket), "strict", find_recordings(data_config(bucket)))

    for name in ("csi.csv", "x.csv"):
        storage.write_bytes(storage.join(bucket, name), b"1.5")
    before = key()
    assert key() == before
    storage.write_bytes(storage.join(bucket, "x.csv"), b"2.5")
    assert key() != before


def test_a_copy_of_a_recording_is_refused_and_a_near_copy_is_not(tmp_path):
    for take in range(3):
        write_log(tmp_path / f"take{take}.csv", {FIRST: steady(take, 10_000)})
    write_labels(tmp_path / "x.csv", 0, 10)
    for failed in ("take8.csv", "take9.csv"):
        (tmp_path / failed).touch()
    data = data_config(tmp_path, captures="take{take}.csv", split={"by": "take"}, format="esp32")
    log = (tmp_path / "take0.csv").read_text()
    (tmp_path / "take0 (copy).csv").write_text(log)
    with pytest.raises(InputError, match=r"take0.*csv and .*take0.*csv are the same capture"):
        plan_dataset(data, "strict", find_recordings(data), run_tasks)
    middle = len(log) // 2
    (tmp_path / "take0 (copy).csv").write_text(log[:middle] + log[middle:].replace(",-50,", ",-51,", 1))
    assert len(plan_dataset(data, "strict", find_recordings(data), run_tasks).recordings) == 4


def test_many_short_recordings_share_a_few_parts(tmp_path):
    for take in range(12):
        write_log(tmp_path / f"{take}/csi.csv", {FIRST: steady(take, 2000)})
        write_labels(tmp_path / f"{take}/x.csv", 0, 2)
    data = data_config(tmp_path, captures="{take}/csi.csv", labels={"path": "{take}/x.csv"}, split={"by": "take"})
    few, many = build(data, tmp_path / "few"), build(data, tmp_path / "many", shard_bytes=1 << 20)
    assert (len(few.manifest.parts), len(many.manifest.parts)) == (2, 12 + 8)
    for split, kind in [("train", "unlabeled"), ("train", "labeled"), ("test", "labeled")]:
        np.testing.assert_equal(vars(few.load(split, kind=kind)), vars(many.load(split, kind=kind)))


def test_a_shard_does_not_grow_with_the_recording(tmp_path, monkeypatch):
    monkeypatch.setattr("csiray.captures.blocks.BLOCK_BYTES", 4000)
    sizes = []
    for seconds in (10, 100):
        write_log(tmp_path / "csi.csv", {FIRST: steady(0, 1000 * seconds)})
        write_labels(tmp_path / "x.csv", 0, seconds)
        data = data_config(tmp_path)
        plan = plan_windows(data, "strict", find_recordings(data), run_tasks, shard_bytes=30_000)
        sizes.append(max(len(pickle.dumps(shard)) for shard in plan.shards))
    assert sizes[1] < 1.2 * sizes[0]


def test_the_key_follows_the_captures_and_the_settings(room):
    def key(**settings):
        data = data_config(room[0], **settings)
        return dataset_key(data, "strict", find_recordings(data))

    before = key()
    (room[0] / "notes.txt").write_text("not used")
    assert key() == before != key(window={"width_s": 1})
    write_labels(room[0] / "x.csv", 1)
    assert key() != before


def test_an_altered_or_newer_dataset_is_refused(room, tmp_path):
    dataset = build(data_config(room[0]), tmp_path / "set")
    part = tmp_path / "set" / dataset.manifest.parts[0].file
    part.write_bytes(part.read_bytes()[:-9])
    with pytest.raises(InputError, match="missing, cut short or altered"):
        dataset.load("train")
    (tmp_path / "set/manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="has format 99"):
        Dataset(tmp_path / "set")


def test_a_pattern_that_matches_nothing_shows_what_is_there(room):
    with pytest.raises(InputError, match=r"no file matches.*csi\.csv"):
        find_recordings(data_config(room[0], captures="{run}.pcap"))
