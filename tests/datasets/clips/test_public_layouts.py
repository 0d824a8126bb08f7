"""The files are generated in the layouts of the downloads."""

from itertools import product

import numpy as np
import pytest
from scipy.io import savemat
from tests.datasets.clips.predicted import all_clips

from csiray.config import load_config
from csiray.datasets.clips import clip_from_array
from csiray.datasets.fingerprint import fingerprint
from csiray.datasets.recordings import find_recordings
from csiray.errors import InputError
from csiray.features.clips import make_clip

FEW_FOLDS = "data.split.folds=3"


def write_hhi(path, labels):
    csi = np.random.default_rng(len(labels)).normal(size=(len(labels), 2, 3, 30, 2)) @ [1, 1j]
    cells = np.empty((len(labels), 1), object)
    for packet, label in enumerate(labels):
        cells[packet, 0] = {"timestamp_low": packet, "Nrx": 3, "Ntx": 2, "CSI": csi[packet], "label": label}
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, {"Raw_Cell_Matrix": cells})
    return csi


def write_hhi_pairs(root, first, second):
    csi = {}
    for pair, (label, labels) in product(("S1_S2", "S3_S4", "S13_S21"), (("I1", first), ("I12", second))):
        path = root / pair / label / f"{pair}_{label}_T1.mat"
        if label in csi:
            path.parent.mkdir(parents=True)
            path.write_bytes((root / "S1_S2" / label / f"S1_S2_{label}_T1.mat").read_bytes())
        else:
            csi[label] = write_hhi(path, labels)
    return csi


def test_hhi(prepare, tmp_path):
    csi = write_hhi_pairs(tmp_path, ["I1"] * 1200 + ["I13"] * 400, ["I13"] * 653 + ["I12"] * 1125)
    dataset = prepare("hhi", tmp_path, FEW_FOLDS, "data.split.by=null")
    inputs, test = dataset.manifest.inputs, dataset.load("test", 2)
    assert (inputs.shape, dataset.manifest.target.names) == ((3, 197, 60), ("I1", "I12"))
    assert [dataset.manifest.recordings[at].split("/")[0] for at in test.recording] == ["S13_S21"] * 2
    for features, packets in zip(test.features, (csi["I1"][:1536], csi["I12"][-1536:]), strict=True):
        by_receiver = np.abs(np.concatenate([packets[:, 0], packets[:, 1]], axis=2))
        np.testing.assert_array_equal(features[0], make_clip(by_receiver, inputs.clip))
        np.testing.assert_array_equal(features, clip_from_array(inputs, np.abs(packets)))


def test_hhi_leaves_out_steady_state_and_names_a_damaged_file(prepare, tmp_path):
    csi = write_hhi_pairs(tmp_path, ["I1"] * 12 + ["I13"] * 3, ["I13"] * 4 + ["I12"] * 12)
    short = FEW_FOLDS, "data.clip={length: 10, average: 1, dwt_levels: 0}"
    features = prepare("hhi", tmp_path, *short).load(None).features
    np.testing.assert_allclose(features[1, 0, 0, :, 0], np.abs(csi["I12"][4:14, 0, 0, 0]), rtol=1e-6)
    path = tmp_path / "S1_S2/I1/S1_S2_I1_T1.mat"
    for damaged in (b"", path.read_bytes()[:5000]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"S1_S2_I1_T1\.mat: is not an HHI trial"):
            prepare("hhi", tmp_path, *short)


def test_ntu_fi(prepare, tmp_path):
    amplitude = np.random.default_rng(0).random((342, 2000), np.float32)
    for label, (part, take) in product(("walk", "box"), (("train", 1), ("train", 2), ("test", 101))):
        (folder := tmp_path / f"{part}_amp" / label).mkdir(parents=True, exist_ok=True)
        savemat(folder / f"{label}{take}.mat", {"CSIamp": amplitude})
    dataset = prepare("ntu_har", tmp_path, FEW_FOLDS)
    inputs, stored = dataset.manifest.inputs, dataset.load(None)
    assert (inputs.shape, dataset.manifest.target.names) == ((3, 255, 114), ("box", "walk"))
    assert stored.target.tolist() == [0, 1, 0, 0, 1, 1]
    second_antenna = make_clip(amplitude[114:228].T[:, None], inputs.clip)
    np.testing.assert_array_equal(stored.features[0, 0, 1], second_antenna[0])
    np.testing.assert_array_equal(clip_from_array(inputs, amplitude), stored.features[0])


@pytest.fixture(scope="module")
def ut_har(tmp_path_factory):
    """Six recordings of 2200 rows. The activity fills rows 600 to 2200: 40% of the first window."""
    root = tmp_path_factory.mktemp("ut_har")
    (folder := root / "Dataset/Data").mkdir(parents=True)
    rows = np.random.default_rng(0).integers(0, 40, (2200, 181))
    text = "".join(",".join(map(str, row)) + "\n" for row in rows.tolist())
    for label in ("bed", "fall"):
        for day, name in (
            ("161219_", f"ann_{label}_1"),
            ("161219_", f"bob_{label}_2"),
            ("", f"{label}_170308_1405_03"),
        ):
            (folder / f"input_{day}{name}.csv").write_text(text)
            (folder / f"annotation_{name}.csv").write_text("NoActivity\n" * 600 + f"{label}\n" * 1600)
    return root, rows


def test_ut_har(prepare, ut_har):
    root, rows = ut_har
    dataset = prepare("ut_har", root)
    inputs, stored = dataset.manifest.inputs, dataset.load(None)
    assert (inputs.shape, dataset.manifest.target.names) == ((3, 253, 30), ("bed", "fall"))
    assert len(stored) == 6 * 3
    for features, start in zip(stored.features, (400, 800, 1200), strict=False):
        window = rows[start : start + 1000]
        np.testing.assert_array_equal(features[0], make_clip(window[:, 1:91].reshape(-1, 3, 30), inputs.clip))
        np.testing.assert_array_equal(features, clip_from_array(inputs, window))
    predicted = all_clips(inputs, [(None, str(root / "Dataset/Data/input_161219_ann_bed_1.csv"))])[0]
    np.testing.assert_array_equal(predicted[1:], stored.features[:3])


@pytest.mark.parametrize(("by", "tested"), [("null", "170308"), ("recording", "ann")])
def test_ut_har_by_person_or_recording(prepare, ut_har, by, tested):
    dataset = prepare("ut_har", ut_har[0], FEW_FOLDS, f"data.split.by={by}")
    test = dataset.load("test")
    assert test.target.tolist() == [0, 0, 0, 1, 1, 1]
    assert all(tested in dataset.manifest.recordings[at] for at in test.recording)


def test_strict_never_shuffles_overlapping_ut_har_windows(prepare, ut_har):
    assert prepare("ut_har", ut_har[0], FEW_FOLDS, "protocol=strict").load(None).recording.tolist() == [*range(6)]


def test_ut_har_annotations_are_part_of_the_fingerprint(ut_har):
    data = load_config("ut_har", [f"data.root={ut_har[0]}"]).data
    assert sum("annotation_" in path for path, *_ in fingerprint(data, find_recordings(data))) == 6


def test_sensefi(prepare, tmp_path):
    def save(name, values):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with open(tmp_path / name, "wb") as file:
            np.save(file, values)

    windows = np.random.default_rng(0).random((14, 250, 90))
    for part in ("train", "val", "test"):
        save(f"data/X_{part}.csv", windows)
        save(f"label/y_{part}.csv", np.arange(14) % 7)
    dataset = prepare("ut_har_sensefi", tmp_path)
    stored = dataset.load(None)
    assert stored.target.tolist() == [*range(7)] * 6
    np.testing.assert_allclose(stored.features[:14, 0], windows.reshape(14, 250, 3, 30).swapaxes(1, 2), rtol=1e-6)
    with pytest.raises(InputError, match="Set protocol to paper"):
        prepare("ut_har_sensefi", tmp_path, "protocol=strict")
    save("label/y_val.csv", np.arange(13) % 7)
    with pytest.raises(InputError, match=r"X_val\.csv: makes 14 clips.*classes for 13"):
        prepare("ut_har_sensefi", tmp_path)
