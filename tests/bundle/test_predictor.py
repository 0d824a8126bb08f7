import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from tests.problems import TARGETS

import csiray
from csiray.bundle.smoothing import Smoother, agility
from csiray.bundle.tables import write_predictions
from csiray.datasets.store import Samples
from csiray.errors import InputError


def simulated(run):
    return next(Path(run.folder).glob("simulated/*"))


def stored(run, split="test"):
    return run.dataset(next(cell for cell in run.manifest.cells if cell.method == run.manifest.best[0])).load(split)


def test_captures_give_the_datasets_windows_and_predictions(office_run):
    predictor, samples = csiray.load(office_run.best), stored(office_run)
    table = predictor.predict_captures(simulated(office_run) / "csi.csv").to_pandas().set_index("time_ns")
    expected = predictor.predict_arrays(samples.features, samples.present)
    np.testing.assert_allclose(table.x[samples.time_ns], expected[:, 0], atol=1e-6)
    assert ((table.x_low < table.x) & (table.x < table.x_high)).all()
    one = predictor.predict(dict(zip(predictor.stations, samples.features[0].tolist(), strict=True)))
    assert one["prediction"] == pytest.approx(expected[0], abs=1e-6)


def test_files_are_matched_to_stations_by_name(factory_run, tmp_path):
    predictor, root = csiray.load(factory_run), simulated(factory_run)
    both = predictor.predict_captures([root / "station3.pcap", root / "station1.pcap"])
    assert set(both["stations_used"].to_pylist()) == {"station1,station3"}
    shutil.copy(root / "station3.pcap", tmp_path / "monday.pcap")
    with pytest.raises(InputError, match="name its station"):
        predictor.predict_captures(tmp_path / "monday.pcap")
    named = predictor.predict_captures(
        {"station1": (root / "station1.pcap").read_bytes(), "station3": tmp_path / "monday.pcap"}
    )
    assert named["picture"] == both["picture"]


def test_captures_of_other_radios_are_refused(office_run, factory_run):
    with pytest.raises(InputError, match="and the model needs 30:ae"):
        csiray.load(office_run).predict_captures(simulated(factory_run) / "station1.pcap")


def test_a_long_recording_is_classified_clip_by_clip(activity_run):
    predictor = csiray.load(activity_run)
    table = predictor.predict_captures(sorted(simulated(activity_run).glob("subject1/station[12].csv")), smooth=True)
    assert table.num_rows > 40
    assert set(table["stations_used"].to_pylist()) == {"station1,station2"}
    assert set(table["smoothed"].to_pylist()) <= set(predictor.target.names)


@pytest.mark.parametrize(
    ("features", "message"),
    [(None, "No station"), ([1.0], "has 1 features"), (["a"] * 52, "list of numbers"), ([float("nan")] * 52, "finite")],
)
def test_a_bad_window_names_its_cause(office_run, features, message):
    predictor = csiray.load(office_run)
    with pytest.raises(InputError, match=message):
        predictor.predict({predictor.stations[0]: features})


def test_fewer_stations_get_a_wider_interval_and_too_few_no_answer(office_run):
    predictor, features = csiray.load(office_run), stored(office_run).features[0]
    one, every = (predictor.predict(dict(zip(predictor.stations[:count], features, strict=False))) for count in (1, 8))
    assert np.subtract(*one["interval"].values()) < np.subtract(*every["interval"].values()) < 0
    predictor.min_stations = 2
    answer = predictor.predict({predictor.stations[0]: features[0]})
    assert (answer["prediction"], answer["abstained"]) == (None, True)


def test_a_bundle_stands_alone_and_notices_damage(office_run, tmp_path):
    copy = Path(shutil.copytree(office_run.best, tmp_path / "copy"))
    assert csiray.load(copy.as_uri()).card == csiray.load(office_run).card
    assert office_run.folder not in (copy / "bundle.json").read_text()
    (weights,) = copy.glob("*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1] + b"\x01")
    with pytest.raises(InputError, match="altered"):
        csiray.load(copy)
    with pytest.raises(InputError, match="not a bundle"):
        csiray.load(tmp_path)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    table = pa.table({"=name": ["=1+1", "walk"], "x": [-1.5, 2.0]})
    write_predictions(str(tmp_path / "out.CSV"), table)
    assert pd.read_csv(tmp_path / "out.CSV").to_dict("list") == {"'=name": ["'=1+1", "walk"], "x": [-1.5, 2.0]}
    write_predictions(str(tmp_path / "out.jsonl"), table)
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())) == table.to_pylist()


def test_smoothing_lowers_the_error_of_a_noisy_track_and_trusts_narrow_intervals():
    random, time_s = np.random.default_rng(0), np.arange(600) / 10
    track = np.stack([np.sin(time_s / 2), np.cos(time_s / 3)], axis=1)
    training = Samples(track, track, track, np.zeros(600), (time_s * 1e9).astype(np.int64))
    smoother = Smoother(TARGETS["regression"], agility(TARGETS["regression"], training))

    def update(at_s, measured, radius):
        interval = {"low": measured - radius, "high": measured + radius}
        return smoother.update(at_s, {"prediction": measured, "interval": interval, "coverage": 0.9})["smoothed"]

    noisy = track + random.normal(0, 0.2, track.shape)
    smoothed = np.array([update(at_s, measured, 0.33) for at_s, measured in zip(time_s, noisy, strict=True)])
    assert (smoothed - track).std() < 0.6 * (noisy - track).std()
    assert update(60.0, np.array([5.0, 5.0]), 1e-4) == pytest.approx([5, 5], abs=1e-3)
