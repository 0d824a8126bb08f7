"""`csiray stream` against the app on a loopback port."""

import asyncio
import json
import os
import socket
import struct
import subprocess
import sys
import time
import tty
from pathlib import Path

import httpx
import numpy as np
import pytest
from tests.local import TINY, run_locally
from tests.serving.harness import KEY, app_of, captures_of, client_of, hosted, sending, until
from websockets.sync.client import connect

import csiray
from csiray.bundle.tables import answer_row, as_text
from csiray.errors import InputError
from csiray.live.replay import replay
from csiray.live.sender import Sender, stream_url
from csiray.live.site import Site
from csiray.live.sources import Sources

# No station times out, however busy the machine is.
PATIENT = {"patience_s": 600}


def send(url, *sources, **options):
    answers = []
    health = asyncio.run(Sender(Sources(sources, **options), url, on_prediction=answers.append).run())
    return answers, health


def frames_seen(url):
    lines = httpx.get(f"{url}/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if 'fate="accepted"' in line or 'fate="late"' in line)


def assert_same(predictor, answers, table):
    assert len(answers) > 5
    assert [answer["time_ns"] for answer in answers] == table["time_ns"].to_pylist()
    for answer, row in zip(answers, table.to_pylist(), strict=True):
        live = answer_row(predictor.target, answer)
        assert live == pytest.approx({name: row[name] for name in live}, abs=1e-5)


def live_samples(inputs, files):
    site, samples = Site(inputs, 600), []
    for parts in replay(inputs, [(None, file) for file in files], speed=np.inf):
        site.add(parts, 0)
        samples += site.advance(0)
    return {sample.time_ns: sample for sample in samples + site.leave(inputs.stations, 0)}


@pytest.fixture(scope="module")
def office(office_run):
    return csiray.load(office_run)


@pytest.fixture(scope="module")
def lines(office_run):
    return Path(captures_of(office_run, "csi.csv")[0]).read_bytes().splitlines(keepends=True)[:1500]


@pytest.fixture
def capture(lines, tmp_path):
    (tmp_path / "short.csv").write_bytes(b"".join(lines))
    return str(tmp_path / "short.csv")


def test_real_captures_give_the_same_windows_live_offline_and_in_training(real_data, tmp_path):
    root = real_data / "wsr/LOS_Set_A"
    place = min(path.name for path in root.iterdir() if path.is_dir())
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / place).symlink_to(root / place)
    settings = [f"data.root={tmp_path / 'data'}", "methods=[fusion]", "seeds=[0]", "sweep.trials=0"]
    run = run_locally("wsr", tmp_path / "run", [*settings, f"params={json.dumps(TINY)}"])
    predictor, dataset = csiray.load(run), run.dataset(run.manifest.cells[0])
    stored = dataset.load(None)
    paths = sorted(map(str, (root / place).glob("csi_rx_*.dat")))

    live = {time_ns: sample for path in paths for time_ns, sample in live_samples(predictor.inputs, [path]).items()}
    np.testing.assert_array_equal([live[at].features for at in stored.time_ns], stored.features)
    np.testing.assert_array_equal([live[at].present for at in stored.time_ns], stored.present)

    with hosted(app_of(predictor, **PATIENT)) as url:
        answers, _ = send(url, paths[0], speed=50)
    assert_same(predictor, answers, predictor.predict_captures(paths[0]))
    trained = dict(zip(stored.time_ns, predictor.predict_arrays(stored.features, stored.present), strict=True))
    shared = [answer for answer in answers if answer["time_ns"] in trained]
    assert len(shared) > 5
    np.testing.assert_allclose([a["prediction"] for a in shared], [trained[a["time_ns"]] for a in shared], atol=1e-5)


def test_a_replay_gives_the_rows_of_predict(office, capture):
    with hosted(app_of(office, **PATIENT)) as url:
        answers, health = send(url, capture, speed=np.inf)
    assert_same(office, answers, office.predict_captures(capture))
    assert sum(station["accepted"] for station in health["stations"].values()) == 1499


def test_a_sender_for_each_station_feeds_one_site(factory_run):
    predictor, paths = csiray.load(factory_run), captures_of(factory_run, "station[123].pcap")

    async def send_all(url):
        await asyncio.gather(*(Sender(Sources([path], speed=8), url, "hall").run() for path in paths))

    with (
        hosted(app_of(predictor, **PATIENT)) as url,
        connect(stream_url(url, "hall", watch=True), max_queue=None) as viewer,
    ):
        viewer.recv()
        asyncio.run(send_all(url))
        viewer.send('{"end": true}')
        answers = [message for message in map(json.loads, viewer) if message["type"] == "prediction"]
    rows = as_text(predictor.predict_captures(paths)).to_pylist()
    assert [(a["time_ns"], ",".join(a["stations_used"])) for a in answers] == [
        (row["time_ns"], row["stations_used"]) for row in rows
    ]


def test_clips_are_cut_from_a_stream_as_from_a_recording(activity_run):
    predictor = csiray.load(activity_run)
    paths = captures_of(activity_run, "subject*/station[12].csv")[:2]
    offline = predictor.predict_captures(paths)
    inputs = predictor.inputs
    site, samples = Site(inputs, 600), []
    # A recording's clips start at its first frame, and a stream's on the clock's own grid.
    shift_ns = offline["time_ns"][0].as_py() % 500_000_000
    for parts in replay(inputs, [(None, path) for path in paths], speed=np.inf):
        for _, records in parts:
            records["time_ns"] -= shift_ns
        site.add(parts, 0)
        samples += site.advance(0)
    live = {sample.time_ns + shift_ns: sample for sample in samples}
    rows = offline.to_pylist()[:10]
    features, present = zip(*(live[row["time_ns"]][1:] for row in rows), strict=True)
    highest = predictor.predict_arrays(np.array(features), np.array(present)).max(axis=1)
    np.testing.assert_allclose(highest, [row["probability"] for row in rows], atol=1e-5)


def test_raw_bytes_can_be_sent_with_no_client_and_a_viewer_can_drop_stations(office, capture):
    content = Path(capture).read_bytes()
    with client_of(office, **PATIENT) as client, client.websocket_connect("/v1/stream?smooth=1") as stream:
        stream.send_json({"drop": office.stations[1:]})
        for start in range(0, len(content), 9999):
            stream.send_bytes(content[start : start + 9999])
        stream.send_json({"end": True})
        messages = []
        while (message := stream.receive_json())["type"] != "end":
            messages.append(message)
    answers = [message for message in messages if message["type"] == "prediction"]
    assert len(answers) > 5
    assert all(answer["stations_used"] == [office.stations[0]] and answer["smoothed"] for answer in answers)


def test_a_serial_port_is_read_and_recorded_as_a_capture(office, lines, tmp_path, capsys):
    device, port = os.openpty()
    tty.setraw(port)
    # As the firmware prints them: with no host time, and after a boot message.
    printed = b"rst:0x1 (POWERON_RESET)\r\n" + b"".join(line.rpartition(b",")[0] + b"\r\n" for line in lines[:401])
    with hosted(app_of(office, **PATIENT)) as url, sending(url, os.ttyname(port), record=str(tmp_path)):
        until(lambda: "Reading" in capsys.readouterr().err, "the port to open")
        with os.fdopen(device, "wb", closefd=False) as wire:
            wire.write(printed)
        until(lambda: frames_seen(url) == 400, "the frames")
    os.close(device), os.close(port)
    (tmp_path / "original.csv").write_bytes(b"".join(lines[:401]))
    (path,) = tmp_path.glob("*/source1.csv")
    recorded, original = csiray.read(path), csiray.read(tmp_path / "original.csv")
    np.testing.assert_array_equal(recorded.csi, original.csi)
    assert abs(recorded.time_ns[-1] - path.stat().st_mtime_ns) < 60e9


def test_udp_packets_are_streamed_and_recorded_as_a_capture(factory_run, tmp_path, capsys):
    predictor = csiray.load(factory_run)
    pcap, at, payloads = Path(captures_of(factory_run, "station2.pcap")[0]).read_bytes(), 24, []
    while len(payloads) < 400:
        (length,) = struct.unpack_from("<I", pcap, at + 8)
        payloads.append(pcap[at + 58 : at + 16 + length])
        at += 16 + length
    source = "station2=udp:127.0.0.1:0"
    with hosted(app_of(predictor, patience_s=0.5)) as url, sending(url, source, record=str(tmp_path)) as answers:
        port = int(until(lambda: capsys.readouterr().err, "the socket").split()[-1].rstrip("."))
        with socket.socket(type=socket.SOCK_DGRAM) as radio:
            radio.sendto(b"not CSI", ("127.0.0.1", port))
            for sent, payload in enumerate(payloads, 1):
                radio.sendto(payload, ("127.0.0.1", port))
                time.sleep(0.002)
                if sent % 100 == 0:
                    until(lambda sent=sent: frames_seen(url) == sent, "the packets")
        (path,) = tmp_path.glob("*/station2.pcap")
        until(lambda: len(answers) >= 3, "predictions")
    assert len(csiray.read(path).csi) == 400
    assert {answer["time_ns"] for answer in answers} <= set(predictor.predict_captures(path)["time_ns"].to_pylist())
    assert {name for answer in answers for name in answer["stations_used"]} == {"station2"}


def test_the_command_reads_standard_input_and_prints_predictions(office, capture):
    with hosted(app_of(office, KEY, **PATIENT)) as url:
        command = [Path(sys.executable).with_name("csiray"), "stream", "-", "--to", url]
        environment = os.environ | {"CSIRAY_API_KEY": KEY}
        done = subprocess.run(command, input=Path(capture).read_bytes(), capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr
    assert_same(office, list(map(json.loads, done.stdout.splitlines())), office.predict_captures(capture))


def test_a_sender_outlasts_a_restart_of_the_endpoint(office, capture):
    first = hosted(app_of(office, **PATIENT))
    url = first.__enter__()
    with sending(url, capture, speed=4, loop=True) as answers:
        until(lambda: answers, "a prediction")
        first.__exit__(None, None, None)
        with hosted(app_of(office, **PATIENT), port=int(url.rpartition(":")[2])):
            until(lambda: frames_seen(url) > 1500, "a whole round of the loop")
            count = len(answers)
            until(lambda: len(answers) > count, "more predictions")
    assert (np.diff([answer["time_ns"] for answer in answers]) > 0).all()


def test_mistakes_are_named(office, factory_run, capture, monkeypatch):
    monkeypatch.delenv("CSIRAY_API_KEY", raising=False)
    with pytest.raises(InputError, match="no such file or device"):
        Sources(["/dev/no-such-port"])
    with hosted(app_of(office, KEY)) as url, pytest.raises(InputError, match="API key"):
        send(url, capture)
    with hosted(app_of(factory_run)) as url:
        for source, cause in [
            ("udp:127.0.0.1:0", "name its station"),
            ("station7=udp:127.0.0.1:0", "no station 'station7'"),
            ("station1=udp:127.0.0.1:x", "cannot listen"),
            (capture, "the model needs"),
        ]:
            with pytest.raises(InputError, match=cause):
                send(url, source)
