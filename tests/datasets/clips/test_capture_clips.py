import shutil
from itertools import combinations, product

import numpy as np
import pytest
from tests.datasets.clips.predicted import all_clips

from csiray import captures
from csiray.datasets import tasks
from csiray.datasets.clips import clip_from_array, clips_from_files
from csiray.errors import InputError
from csiray.simulate import simulate

ONE_SUBJECT = {
    "captures": "subject1/{station}.csv",
    "labels": {"path": "subject1/labels.csv"},
    "clip": {"length": 100, "stride": 25, "rate_hz": 50, "dwt_levels": 1},
}
CLIP_NS = 2 * 10**9


@pytest.fixture(scope="module")
def activity(tmp_path_factory):
    root = tmp_path_factory.mktemp("activity")
    simulate("activity", str(root), seconds=30)
    return root


@pytest.fixture
def alternating(activity, tmp_path):
    """One subject, labelled without a break, so that clips overlap all along."""
    folder = shutil.copytree(activity / "subject1", tmp_path / "subject1")
    rows = [f"{1750000000 + 5 * at},{1750000005 + 5 * at},{'ab'[at % 2]}\n" for at in range(6)]
    (folder / "labels.csv").write_text("start,end,label\n" + "".join(rows))
    return tmp_path


def closest_ns(dataset):
    """The least distance between two clips of different splits."""
    return min(
        np.abs(dataset.load(one, fold).time_ns[:, None] - dataset.load(other, fold).time_ns).min()
        for fold in range(dataset.manifest.folds)
        for one, other in combinations(("train", "validation", "test"), 2)
    )


def test_a_clip_has_the_class_that_fills_most_of_it(prepare, activity):
    dataset = prepare("activity", activity)
    manifest, stored = dataset.manifest, dataset.load(None)
    assert stored.features.shape[1:] == (4, 1, 80, 52)
    assert len(manifest.target.names) == 6
    for recording, time_ns, target in zip(stored.recording, stored.time_ns, stored.target, strict=True):
        lines = (activity / f"subject{manifest.recordings[recording]}/labels.csv").read_text().split()[1:]
        intervals = [line.split(",") for line in lines]
        held_s = {name: 3 - abs(float(start) + 1.5 - time_ns / 1e9) for start, _, name in intervals}
        assert held_s[manifest.target.names[target]] > 0.795 * 3
    assert set(dataset.load("test").recording) == {0, 1}


@pytest.mark.parametrize("split", ["{ratios: [2, 1, 1]}", "{folds: 4}", "{by: shuffle, folds: 3}"])
def test_only_the_paper_protocol_shares_frames_between_splits(prepare, alternating, split):
    assert closest_ns(prepare(ONE_SUBJECT, alternating, f"data.split={split}")) >= CLIP_NS
    assert closest_ns(prepare(ONE_SUBJECT, alternating, f"data.split={split}", "protocol=paper")) < CLIP_NS


def test_shards_and_prediction_give_the_same_clips(prepare, alternating, monkeypatch):
    dataset = prepare(ONE_SUBJECT, alternating, "data.clip.rate_hz=null", "data.clip.stride=null")
    inputs, stored = dataset.manifest.inputs, dataset.load(None)
    assert (inputs.clip.rate_hz, inputs.clip.stride) == (100, 50)
    monkeypatch.setattr(tasks, "TASK_BYTES", 1 << 20)
    pieces = prepare(ONE_SUBJECT, alternating, "data.clip.rate_hz=100", "data.clip.stride=50")
    assert len(pieces.manifest.parts) > 3
    np.testing.assert_equal(vars(pieces.load(None)), vars(stored))
    files = [(name, (alternating / f"subject1/{name}.csv").read_bytes()) for name in inputs.stations]
    assert len(list(clips_from_files(inputs, files))) > 3
    features, _, time_ns, _ = all_clips(inputs, files)
    np.testing.assert_array_equal(features[np.isin(time_ns, stored.time_ns)], stored.features)
    assert all_clips(inputs, files[1:2])[1].any(axis=0).tolist() == [False, True, False, False]


def test_a_station_that_stops_is_absent(prepare, alternating):
    path = alternating / "subject1/station2.csv"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[: len(lines) // 2]))
    stored = prepare(ONE_SUBJECT, alternating).load(None)
    seconds = stored.time_ns / 1e9 - 1750000000
    assert stored.present[seconds < 14].all()
    assert stored.present[seconds > 16].mean(axis=0).tolist() == [1, 0, 1, 1]
    assert not stored.features[~stored.present].any()


@pytest.mark.parametrize(
    ("labels", "message"),
    [("start,end,label\n0,5,a\n", "do not overlap"), ("time,x\n1750000001,1\n", "clips need classes")],
)
def test_unusable_labels_are_explained(prepare, alternating, labels, message):
    (alternating / "subject1/labels.csv").write_text(labels)
    with pytest.raises(InputError, match=message):
        prepare(ONE_SUBJECT, alternating)


@pytest.fixture
def trials(activity, tmp_path):
    """Five trials of 120 frames for each of two classes and two stations."""
    for station in ("station1", "station2"):
        header, *rows = (activity / f"subject1/{station}.csv").read_text().splitlines(keepends=True)
        for number, (label, take) in enumerate(product("ab", range(5))):
            (folder := tmp_path / label / str(take)).mkdir(parents=True, exist_ok=True)
            (folder / f"{station}.csv").write_text(header + "".join(rows[120 * number :][:120]))
    return tmp_path


def test_a_capture_for_each_trial_keeps_its_frames(prepare, trials):
    data = {"captures": "{label}/{take}/{station}.csv", "clip": {"length": 100, "dwt_levels": 0}}
    dataset = prepare(data, trials)
    inputs, stored = dataset.manifest.inputs, dataset.load(None)
    assert (dataset.manifest.folds, stored.target.tolist()) == (5, [0] * 5 + [1] * 5)
    paths = [str(trials / f"a/0/{station}.csv") for station in inputs.stations]
    frames = [captures.read_frames(captures.index_capture(path), inputs.radio.layout, clock="host") for path in paths]
    amplitude = np.array([np.abs(own.csi[:100, 0]) for own in frames])
    expected = amplitude / np.sqrt(np.square(amplitude).mean(axis=2, keepdims=True))
    np.testing.assert_allclose(stored.features[0, :, 0], expected, rtol=1e-5)
    np.testing.assert_allclose(clip_from_array(inputs, amplitude), stored.features[0], rtol=1e-5)
    files = list(zip(inputs.stations, paths, strict=True))
    np.testing.assert_array_equal(all_clips(inputs, files)[0], stored.features[:1])
    with pytest.raises(InputError, match="capture 1: is too short"):
        all_clips(inputs, [("station1", b"".join((trials / "a/0/station1.csv").read_bytes().splitlines(True)[:20]))])


def test_arrays_with_times_are_resampled(prepare, tmp_path):
    random = np.random.default_rng(0)
    for label, take in product("ab", range(5)):
        seconds = np.sort(np.append(random.uniform(0, 3, 3000), 0))
        angle = 0.2 + 0.4 * seconds
        np.savez(tmp_path / f"{label}{take}.npz", t=seconds, csi=np.stack([np.sin(angle), np.cos(angle)], axis=1))
    data = {
        "captures": "{label}{take}.npz",
        "array": {"variable": "csi", "time": "t", "time_unit": "s"},
        "clip": {"length": 20, "rate_hz": 10, "keep": "end", "dwt_levels": 0},
    }
    features = prepare(data, tmp_path).load(None).features[:, 0, 0]
    expected = np.tile(0.2 + 0.4 * np.arange(1.05, 3, 0.1), (10, 1))
    np.testing.assert_allclose(np.arctan2(features[..., 0], features[..., 1]), expected, atol=0.005)
