"""What a stream does when the hub, the model or the endpoint is slower than its frames."""

import asyncio
import re
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from tests.serving.harness import app_of, captures_of, client_of, hosted, until

import csiray
from csiray.captures import mac_number
from csiray.live import wire
from csiray.live.backlog import Backlog
from csiray.live.sender import Sender
from csiray.live.sources import Sources
from csiray.serving.hub import local_hub
from csiray.serving.settings import Settings

SECOND = 10**9


@pytest.fixture
def office(office_run):
    """Its windows are 1 s wide, 5 a second."""
    return csiray.load(office_run)


@pytest.fixture
def clock(monkeypatch):
    """The steady clock of everything that judges an age."""
    clock = SimpleNamespace(now_s=0.0, time_ns=time.time_ns)
    clock.monotonic = lambda: clock.now_s
    for module in ("live.backlog", "serving.hub", "serving.stream"):
        monkeypatch.setattr(f"csiray.{module}.time", clock)
    return clock


def second_of_frames(predictor, second):
    """Ten from each station, in that second of the wall clock."""
    radio, rng = predictor.inputs.radio, np.random.default_rng(second)
    time_ns, shape = second * SECOND + np.arange(10) * SECOND // 10, (10, 1, len(radio.layout.subcarriers))
    return [
        (each.name, wire.as_records(time_ns, mac_number(each.transmitters[0]), rng.normal(size=shape), np.zeros(10)))
        for each in radio.stations
    ]


def send_second(stream, predictor, second):
    """Returns the predictions that came before its confirmation."""
    stream.send_bytes(wire.pack(second_of_frames(predictor, second)))
    return predictions_before(stream, "ack")


def predictions_before(stream, kind):
    times_s = []
    while (message := stream.receive_json())["type"] != kind:
        times_s += [message["time_ns"] / SECOND] if message["type"] == "prediction" else []
    return times_s


def stale(client, kind):
    return float(re.search(rf"^csiray_stream_stale_{kind}_total (.+)$", client.get("/metrics").text, re.MULTILINE)[1])


@pytest.mark.parametrize(("is_replay", "age_s", "kept"), [(False, 0, 3), (True, 0, 10), (False, 3600, 10)])
def test_only_live_frames_are_given_up(office, clock, is_replay, age_s, kept):
    backlog, start = Backlog(2.5, is_replay=is_replay), int(time.time()) - age_s
    for clock.now_s in range(10):
        backlog.put(second_of_frames(office, start + clock.now_s))
    assert [message.arrived_s for message in iter(backlog.take, None)] == list(range(10 - kept, 10))
    assert (backlog.given_up, backlog.held_bytes) == (80 * (10 - kept), 0)


def test_after_a_stalled_hub_the_answers_are_about_now_and_whole(office, clock):
    hub, entered, release = local_hub(office.inputs, Settings(bundle="")), threading.Event(), threading.Event()

    async def stalling(method, *arguments):
        if method == "push":
            entered.set()
            await asyncio.to_thread(release.wait, 60)
        return await hub(method, *arguments)

    start, times_s = int(time.time()), []
    with client_of(office, hub=stalling) as client, client.websocket_connect("/v1/stream") as stream:
        for second in range(9):
            clock.now_s = second
            times_s += send_second(stream, office, start + second)
            assert entered.wait(60)
        release.set()
        stream.send_json({"end": True})
        times_s += predictions_before(stream, "end")
        # Second 0 was with the hub already. Of the rest, those that arrived in the last 3 s are kept.
        assert stale(client, "frames") == 4 * 80
        assert stale(client, "samples") > 0
    assert np.subtract(times_s, start) == pytest.approx([0, 0.2, *np.arange(6.2, 8.9, 0.2)], abs=1e-3)


def test_a_slow_model_skips_the_samples_that_went_stale_meanwhile(office, clock):
    predict = office.predict_arrays

    def slowly(features, present):
        clock.now_s += 0.9
        return predict(features, present)

    office.predict_arrays, start = slowly, int(time.time())
    with client_of(office) as client, client.websocket_connect("/v1/stream") as stream:
        stream.send_bytes(wire.pack(wire.joined(second_of_frames(office, start) + second_of_frames(office, start + 1))))
        # Seven samples are complete at once, and are fresh for 2 s. The last three are cut when the stations time out.
        until(lambda: stale(client, "samples") == 4, "the skipped samples")
        stream.send_json({"end": True})
        times_s = predictions_before(stream, "end")
    assert np.subtract(times_s, start) == pytest.approx([0, 0.2, 0.4, 1.4, 1.6, 1.8], abs=1e-3)


def test_a_replay_gets_every_window_from_a_slow_model(office, office_run, clock, tmp_path, monkeypatch):
    for module in ("hub", "stream"):
        monkeypatch.setattr(f"csiray.serving.{module}.KEPT_SAMPLES", 2)
    with open(captures_of(office_run, "csi.csv")[0], "rb") as file:
        (tmp_path / "short.csv").write_bytes(b"".join(file.readlines()[:1500]))
    expected, predict, answers = office.predict_captures(tmp_path / "short.csv"), office.predict_arrays, []

    def slowly(features, present):
        clock.now_s += 100
        return predict(features, present)

    office.predict_arrays = slowly
    with hosted(app_of(office)) as url:
        asyncio.run(Sender(Sources([str(tmp_path / "short.csv")], speed=np.inf), url, "x", answers.append).run())
    assert [answer["time_ns"] for answer in answers] == expected["time_ns"].to_pylist()
    np.testing.assert_allclose([answer["prediction"][0] for answer in answers], expected["x"], atol=1e-5)


def test_a_replay_that_ignores_confirmations_is_refused_at_the_limit(office):
    hub = local_hub(office.inputs, Settings(bundle=""))

    async def stuck(method, *arguments):
        return await (asyncio.Event().wait() if method == "push" else hub(method, *arguments))

    app = client_of(office, hub=stuck, limits={"body_bytes": 1000})
    with app as client, client.websocket_connect("/v1/stream?watch=0") as stream:
        for second in range(3):
            stream.send_bytes(wire.pack(second_of_frames(office, second)))
        assert stream.receive_json()["type"] == "hello"
        assert "ack" in stream.receive_json()["error"]
