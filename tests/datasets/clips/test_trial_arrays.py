from itertools import product

import h5py
import numpy as np
import pytest
from scipy.io import savemat
from tests.datasets.clips.predicted import all_clips

from csiray.datasets import tasks
from csiray.datasets.clips import clip_from_array
from csiray.errors import InputError

DATA = {"captures": "{label}/{subject}.npy", "clip": {"length": 20, "dwt_levels": 0}}


def trial(label, subject, frames=20):
    return np.random.default_rng([len(label), subject]).random((frames, 4), np.float32)


def write_trials(root, name="{label}/{subject}.npy", save=np.save):
    for label, subject in product(("sit", "walk"), range(5)):
        path = root / name.format(label=label, subject=subject)
        path.parent.mkdir(exist_ok=True)
        save(path, trial(label, subject))
    return root


def save_v73(path, values):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["amplitude"] = values.T
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


@pytest.mark.parametrize(
    ("suffix", "save", "array"),
    [
        ("npy", np.save, None),
        ("npy", lambda path, values: np.save(path, 1j * values.T), {"axes": ["subcarrier", "time"]}),
        ("mat", lambda path, values: savemat(path, {"a": values, "b": np.eye(2)}), {"variable": "a"}),
        ("mat", save_v73, None),
        ("csv", lambda path, values: np.savetxt(path, values, delimiter=","), {}),
    ],
)
def test_each_file_is_a_clip_and_subjects_stay_together(prepare, tmp_path, suffix, save, array):
    name = "{label}/{subject}." + suffix
    dataset = prepare(DATA | {"captures": name, "array": array}, write_trials(tmp_path, name, save))
    assert (dataset.manifest.target.names, dataset.manifest.folds) == (("sit", "walk"), 5)
    for subject in range(5):
        test = dataset.load("test", subject)
        assert test.target.tolist() == [0, 1]
        np.testing.assert_allclose(test.features[:, 0, 0], [trial("sit", subject), trial("walk", subject)])


def test_short_trials_are_padded_or_left_out_and_the_notes_say_so(prepare, tmp_path):
    write_trials(tmp_path)
    for subject, frames in enumerate((9, 10, 30)):
        np.save(tmp_path / f"sit/{subject}.npy", trial("sit", subject, frames))
    dataset = prepare(DATA, tmp_path)
    features = dataset.load(None).features[:, 0, 0]
    assert len(features) == 9
    np.testing.assert_array_equal(features[0], np.pad(trial("sit", 1, 10), ((0, 10), (0, 0)), "edge"))
    np.testing.assert_array_equal(features[1], trial("sit", 2, 30)[:20])
    assert "1 are cut and 1 hold their last frame" in dataset.manifest.notes[0]
    assert dataset.manifest.notes[1].endswith("sit/0.npy")


def test_a_value_that_is_not_finite_takes_the_one_before(prepare, tmp_path):
    values = trial("sit", 0)
    values[0, 0], values[5:7, 1], values[:, 2] = np.nan, -np.inf, np.nan
    np.save(write_trials(tmp_path) / "sit/0.npy", values)
    values[0, 0], values[5:7, 1], values[:, 2] = values[1, 0], values[4, 1], 0
    np.testing.assert_array_equal(prepare(DATA, tmp_path).load(None).features[0, 0, 0], values)


def test_the_size_of_tasks_changes_nothing(prepare, tmp_path, monkeypatch):
    whole = prepare(DATA, write_trials(tmp_path))
    monkeypatch.setattr(tasks, "TASK_BYTES", 1)
    pieces = prepare(DATA, tmp_path)
    assert (len(whole.manifest.parts), len(pieces.manifest.parts)) == (1, 10)
    np.testing.assert_equal(vars(whole.load("train")), vars(pieces.load("train")))


def test_files_of_several_stations_make_one_clip(prepare, tmp_path):
    for station in "ab":
        write_trials(tmp_path, "{label}/{subject}_" + station + ".npy")
    (tmp_path / "sit/0_a.npy").unlink()
    dataset = prepare(DATA | {"captures": "{label}/{subject}_{station}.npy"}, tmp_path)
    stored, inputs = dataset.load(None), dataset.manifest.inputs
    assert stored.present.tolist() == [[False, True]] + [[True, True]] * 9
    files = [(name[-1], str(tmp_path / f"sit/{name}.npy")) for name in ("0_b", "1_b", "1_a")]
    features, present, _, names = all_clips(inputs, files)
    np.testing.assert_equal((features, present), (stored.features[:2], stored.present[:2]))
    assert names == [files[0][1], f"{files[1][1]}, {files[2][1]}"]
    np.testing.assert_array_equal(clip_from_array(inputs, [trial("sit", 1)] * 2), stored.features[1])
    for station, message in ((None, "name the station"), ("c", "no station 'c'")):
        with pytest.raises(InputError, match=message):
            all_clips(inputs, [(station, files[0][1])])


def test_prediction_makes_the_stored_clip(prepare, tmp_path):
    dataset = prepare(DATA, write_trials(tmp_path), "data.clip.dwt_levels=1")
    inputs, stored, path = dataset.manifest.inputs, dataset.load(None).features[0], tmp_path / "sit/0.npy"
    features, _, _, names = all_clips(inputs, [(None, str(path)), (None, path.read_bytes())])
    np.testing.assert_array_equal(features, [stored, stored])
    assert names == [str(path), "capture 2"]
    for array in (trial("sit", 0), trial("sit", 0)[None], stored, stored[0]):
        np.testing.assert_array_equal(clip_from_array(inputs, array.tolist()), stored, strict=True)
    assert {name: len(step) for name, step in dataset.manifest.example.items()} == {"raw": 20, "dwt1": 13}


@pytest.mark.parametrize(
    ("array", "message"),
    [
        ([[1, 2], [3]], "differ in length"),
        ([["a"]], "not a finite number"),
        ([[None]], "not a finite number"),
        (np.full((20, 4), np.nan), "not a finite number"),
        (7, r"shape \(\).*compressed clip of shape \(1, 1, 20, 4\)"),
        ([], r"shape \(0,\)"),
        (np.ones((20, 5)), r"shape \(1, 20, 5\), and the model takes \(1, 20, 4\)"),
        (np.ones((3, 4)), "3 frames are too few"),
    ],
)
def test_a_bad_array_is_explained(prepare, tmp_path, array, message):
    with pytest.raises(InputError, match=message):
        clip_from_array(prepare(DATA, write_trials(tmp_path)).manifest.inputs, array)


@pytest.mark.parametrize(
    ("values", "override", "message"),
    [
        (np.ones((20, 5)), "protocol=strict", r"sit/0\.npy: has \(1, 5\).*most files have \(1, 4\)"),
        (np.full((20, 4), np.nan), "protocol=strict", r"sit/0\.npy: most of its values are NaN"),
        (np.ones((20, 4)), "data.array.axes=[time, antenna, subcarrier]", "does not fit the axes"),
        (np.ones((20, 4)), "data.clip.antennas=3", "do not divide among 3"),
        (np.ones((20, 4)), "data.clip.length=100", "gives 0 clips.*Trials have 20 to 20 frames"),
        (np.ones((20, 4)), "data.clip.ignore=[WALK]", "5 clips of 1 classes"),
        (np.ones((20, 4)), "data.clip.loader=hh", "Did you mean 'hhi'"),
        (np.ones((20, 4)), "data.split.by=time", "no common time axis"),
        (np.ones((20, 4)), "data.captures={kind}/{subject}.npy", "no {label} field"),
    ],
)
def test_bad_trials_and_settings_are_explained(prepare, tmp_path, values, override, message):
    np.save(write_trials(tmp_path) / "sit/0.npy", values)
    with pytest.raises(InputError, match=message):
        prepare(DATA, tmp_path, override)


def test_a_column_of_times_is_never_a_subcarrier(prepare, tmp_path):
    def save(path, values):
        np.savetxt(path, values, delimiter=",", header="time,a,b,c", comments="")

    write_trials(tmp_path, "{label}/{subject}.csv", save)
    with pytest.raises(InputError, match="has the column 'time'"):
        prepare(DATA | {"captures": "{label}/{subject}.csv", "array": {}}, tmp_path)


def test_real_esp_fi(prepare, real_data):
    dataset = prepare("esp_fi", real_data / "esp_fi_har")
    assert dataset.load(None).features.shape == (560, 1, 1, 124, 52)
    test = dataset.load("test", 2)
    assert np.bincount(test.target).tolist() == [10] * 7
    assert {dataset.manifest.recordings[at].split("/")[3] for at in test.recording} == {"3"}
