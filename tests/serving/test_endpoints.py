import asyncio
import base64
import io
import itertools
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from tests.serving.harness import captures_of, client_of, edited_copy

import csiray
from csiray.serving.batcher import Batcher


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def metrics_of(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_every_subset_of_stations_gets_the_predictors_answer(client, office, window):
    for count in range(1, len(window) + 1):
        for names in itertools.combinations(window, count):
            stations = {name: window[name] for name in names}
            answer = client.post("/v1/predict", json={"stations": stations}).json()
            assert answer == office.predict(stations)
            assert answer["stations_used"] == list(names)


def test_a_null_station_is_missing(client, office, window):
    answer = client.post("/v1/predict", json={"stations": window | {office.stations[0]: None}}).json()
    assert answer["stations_used"] == list(office.stations[1:])


def test_the_card_tells_what_to_send(client, office):
    card = client.get("/v1/model").json()
    stations = {card["stations"][0]: [1] * card["features"]}
    assert client.post("/v1/predict", json={"stations": stations}).json()["model"] == card["model"] == office.name
    assert card["limits"]["batch"] == 1024


def test_batches_as_json_and_as_an_array_agree(client, office, windows):
    features, present = windows.features[:20], np.random.default_rng(0).random((20, 8)) < 0.5
    present[:, 3] = True
    masked = np.where(present[..., None], features, np.nan)
    rows = [
        {n: own.tolist() for n, own in zip(office.stations, row, strict=True) if own[0] == own[0]} for row in masked
    ]
    as_json = client.post("/v1/predict", json={"batch": [{"stations": row} for row in rows]}).json()
    assert as_json == client.post("/v1/predict", content=npy(masked)).json()
    assert [answer["prediction"] for answer in as_json["batch"]] == office.predict_arrays(features, present).tolist()
    assert client.post("/v1/predict", content=npy(masked[0])).json() == office.predict(rows[0])


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "neither JSON"),
        (b'{"stations": ', 400, "neither JSON"),
        (b"[" * 100_000, 400, "neither JSON"),
        (b"[1]", 422, "JSON object"),
        (b"{}", 422, "`stations`"),
        (b'{"station": {}}', 422, "Did you mean 'stations'"),
        (b'{"stations": []}', 422, "must be an object"),
        (b'{"stations": {}}', 422, "No station is present"),
        (b'{"stations": {"FIRST": null}}', 422, "No station is present"),
        (b'{"stations": {"kitchen": [1]}}', 422, "no station 'kitchen'"),
        (b'{"stations": {"FIRST": [1, 2]}}', 422, "has 2 features"),
        (b'{"stations": {"FIRST": ["1", REST]}}', 422, "list of numbers"),
        (b'{"stations": {"FIRST": [NaN, REST]}}', 422, "not a finite number"),
        (b'{"stations": {"FIRST": [1e999, REST]}}', 422, "not a finite number"),
        (b'{"clip": [1]}', 422, "takes windows"),
        (b'{"batch": []}', 422, "empty"),
        (b'{"batch": 3}', 422, "must be a list"),
        (b'{"batch": [{"stations": {"FIRST": [1, REST]}}, {}]}', 422, "batch[1]"),
        (npy(np.ones(3)), 422, "has shape (3,)"),
        (npy(np.ones(3))[:-1], 400, ".npy body"),
        (npy(np.ones(3)).replace(b"(3,), }" + b" " * 12, b"(3000000000000,), }"), 400, ".npy body"),
        (npy(np.array([{}])), 400, "not numbers"),
    ],
    ids=lambda value: None if isinstance(value, str) else "",
)
def test_a_malformed_request_is_told_its_cause(client, office, body, status, cause):
    rest = ",".join(["1"] * (office.inputs.shape[0] - 1))
    body = body.replace(b"FIRST", office.stations[0].encode()).replace(b"REST", rest.encode())
    response = client.post("/v1/predict", content=body)
    assert response.status_code == status
    assert cause in response.json()["error"]


def test_a_capture_gives_the_rows_of_predict(client, office, office_run):
    (path,) = captures_of(office_run, "csi.csv")
    content = b"".join(Path(path).read_bytes().splitlines(keepends=True)[:2000])
    rows = client.post("/v1/predict/capture?rate_hz=20", content=content).json()["predictions"]
    assert len(rows) > 20
    assert rows == office.predict_captures(content, 20).to_pylist()


def test_an_upload_is_never_taken_for_a_path(client, office_run):
    (path,) = captures_of(office_run, "csi.csv")
    for sent in ({"content": path}, {"files": {"capture": (path, b"")}}, {"files": {"capture": (None, path)}}):
        assert client.post("/v1/predict/capture", **sent).status_code == 422


def test_a_capture_with_too_many_windows_is_refused_before_any_is_cut(office, office_run):
    content = Path(captures_of(office_run, "csi.csv")[0]).read_bytes()
    with client_of(office, limits={"batch": 10}) as client:
        assert client.post("/v1/predict/capture?rate_hz=10", content=content).status_code == 200
        refused = client.post("/v1/predict/capture?rate_hz=12", content=content)
    assert (refused.status_code, "limit is 1000" in refused.json()["error"]) == (413, True)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e9])
def test_one_bad_value_in_an_array_is_found_and_placed(client, office, value):
    batch = np.ones((3, len(office.stations), *office.inputs.shape))
    batch[1, 2, 3] = value
    assert (
        client.post("/v1/predict", content=npy(batch))
        .json()["error"]
        .startswith(f"batch[1]: Station '{office.stations[2]}'")
    )


def test_captures_are_placed_by_part_or_file_name(factory_run):
    first, second, _ = (Path(path).read_bytes() for path in captures_of(factory_run, "station[123].pcap"))
    with client_of(factory_run) as client:
        files = [("station1", ("any.bin", first)), ("capture", ("station2.pcap", second))]
        rows = client.post("/v1/predict/capture", files=files).json()["predictions"]
        unnamed = client.post("/v1/predict/capture", content=first)
    assert "station1,station2" in {row["stations_used"] for row in rows}
    assert Image.open(io.BytesIO(base64.b64decode(rows[0]["picture"]))).size == (32, 16)
    assert "name its station" in unnamed.json()["error"]


def test_a_picture_comes_as_numbers_or_as_png(factory_run):
    with client_of(factory_run) as client:
        body = {"stations": {"station2": [1.0] * client.get("/v1/model").json()["features"]}}
        numbers = np.array(client.post("/v1/predict", json=body).json()["prediction"])
        file = client.post("/v1/predict", json=body, headers={"Accept": "image/png"})
        text = client.post("/v1/predict?pictures=png", json=body).json()["prediction"]
    assert file.headers["content-type"] == "image/png"
    assert base64.b64decode(text) == file.content
    assert np.array_equal(Image.open(io.BytesIO(file.content)), np.rint(numbers * 255))


def test_a_clip_as_json_or_array(activity_run):
    predictor = csiray.load(activity_run)
    clip = activity_run.dataset(activity_run.manifest.cells[0]).load("test").features[0]
    with client_of(predictor) as client:
        assert client.post("/v1/predict", json={"clip": clip.tolist()}).json() == predictor.predict_clip(clip)
        assert client.post("/v1/predict", content=npy(clip)).json() == predictor.predict_clip(clip)
        assert len(client.post("/v1/predict", content=npy([clip] * 3)).json()["batch"]) == 3
        assert "Send `clip`" in client.post("/v1/predict", json={"stations": {}}).json()["error"]


def test_metrics_count_requests_abstentions_and_availability(office_run, office, window, tmp_path):
    first, second, *_ = office.stations
    with client_of(edited_copy(office_run, tmp_path / "b", lambda m: m.update(min_stations=2))) as client:
        for _ in range(3):
            assert client.post("/v1/predict", json={"stations": window}).json()["prediction"]
        assert client.post("/v1/predict", json={"stations": {first: window[first]}}).json()["abstained"]
        client.post("/v1/predict", json={})
        client.get("/no/such/page")
        metrics = metrics_of(client)
    assert metrics["csiray_requests_total", "/v1/predict", "200"] == 4
    assert metrics["csiray_requests_total", "/v1/predict", "422"] == 1
    assert metrics["csiray_requests_total", "other", "404"] == 1
    assert metrics["csiray_request_seconds_count", "/v1/predict"] == 5
    assert (metrics["csiray_predictions_total",], metrics["csiray_abstentions_total",]) == (4, 1)
    assert metrics["csiray_station_availability", first] == 1
    assert metrics["csiray_station_availability", second] == pytest.approx(0.75, abs=0.01)


def test_drift_names_the_station_that_moved(client, office, office_run):
    training = office_run.dataset(office_run.manifest.cells[0]).load("train")
    features = training.features[training.present.all(axis=1)]
    features[:, 2] += 3 * features[:, 2].std(axis=0)
    client.post("/v1/predict", content=npy(features)).raise_for_status()
    drift = [metrics_of(client)["csiray_station_drift", name] for name in office.stations]
    assert drift.pop(2) == pytest.approx(3, rel=0.2)
    assert max(drift) < 0.3


def test_waiting_requests_share_a_pass_and_a_lone_one_sets_no_timer():
    passes = []

    def double(features, present):
        passes.append(len(features))
        return 2 * features

    async def ask():
        batcher = Batcher(double)
        with mock.patch.object(asyncio.get_running_loop(), "call_at", None):
            await batcher(np.ones(1), np.ones(1))
            asked = [asyncio.ensure_future(batcher(np.full(n, n), np.ones(n))) for n in (1, 2, 3)]
            await asyncio.sleep(0)
            asked[0].cancel()
            return await asyncio.gather(*asked[1:])

    assert [answer.tolist() for answer in asyncio.run(ask())] == [[4, 4], [6, 6, 6]]
    assert passes == [1, 6]
