"""One `csiray serve` in the mode that ships. The tests run in order, and the last one ends it."""

import asyncio
import json
import os
import re
import selectors
import shutil
import socket
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import grpc
import httpx
import numpy as np
import psutil
import pytest
from benchmarks.load import Load, example_requests
from benchmarks.processes import CSIRAY, running
from tests.serving.harness import KEY, captures_of, until
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import csiray
from csiray import storage
from csiray.bundle.weights import write_weights
from csiray.live.sender import Sender, stream_url
from csiray.live.sources import Sources

pytestmark = pytest.mark.ray
AUTHORIZED = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture(scope="module")
def server(office_run, factory_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    bundle = shutil.copytree(office_run.best, folder / "run/best")
    settings = ["replicas.max=2", "replicas.up_after_s=0", "replicas.down_after_s=3", "replicas.target_requests=2"]
    command = [CSIRAY, "serve", str(bundle.parent), f"hall={factory_run.best}", "--port=0", "--address=local"]
    command += [f"--set={setting}" for setting in [*settings, "patience_s=600", "limits.queue=64"]]
    environment = os.environ | {"CSIRAY_API_KEY": KEY}
    with (folder / "log").open("w") as log, running(command, stderr=log, env=environment) as (process, url):
        yield SimpleNamespace(process=process, url=url, bundle=bundle, log=(folder / "log").read_text)


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def named(server, title):
    found = []
    for process in family(server):
        with suppress(psutil.Error):
            found += [process] * " ".join(process.cmdline()).startswith(f"ray::{title}")
    return found


def listening(process):
    with suppress(psutil.Error):
        return [each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN]
    return []


def replica_urls(server, application="csiray"):
    """Each serving replica's own HTTP port, by its process."""
    return {
        process: f"http://127.0.0.1:{address.port}"
        for process in named(server, f"ServeReplica:{application}:")
        for address in listening(process)
        if address.ip == "127.0.0.1"
    }


def load_on(server, predictor, connections):
    bodies = [json.dumps(request).encode() for request in example_requests(predictor, 16)]
    return Load(server.url, bodies, connections, KEY)


def models_that_answered(load, *predictors):
    """Also checks that each answer is what the model that it names gives for that very request."""
    requests, by_name, seen = example_requests(predictors[0], 16), {each.name: each for each in predictors}, set()
    for position, status, body in load.answers:
        if status == 200:
            answer = json.loads(body)
            expected = by_name[answer["model"]].predict(requests[position]["stations"])
            np.testing.assert_allclose(answer["prediction"], expected["prediction"], atol=1e-4)
            seen.add(answer["model"])
    return seen


def test_models_answer_side_by_side(server, office, factory_run):
    for path, name in (("", office.name), ("/hall", csiray.load(factory_run).name)):
        assert httpx.get(f"{server.url}{path}/v1/model", headers=AUTHORIZED).json()["model"] == name
        assert "csiray live" in httpx.get(f"{server.url}{path}", follow_redirects=True).text


def test_no_port_leads_around_the_key(server):
    addresses = {address for process in family(server) for address in listening(process)}
    statuses = {}
    for address in addresses:
        with suppress(httpx.TransportError):
            statuses[address] = httpx.get(f"http://127.0.0.1:{address.port}/v1/model", timeout=5).status_code
    # HAProxy, Serve's fallback proxy and two replicas reach the app.
    assert len(statuses) >= 4
    assert min(statuses.values()) >= 400, statuses
    for url in (server.url, *replica_urls(server).values()):
        with pytest.raises(InvalidStatus, match="401"):
            connect(stream_url(url, "default", watch=False), proxy=None)
    # Ray binds these to every interface, and asks for its own token on them.
    for address in (address for address in addresses if address.ip in ("0.0.0.0", "::")):
        if address in statuses:
            assert statuses[address] == 401
            continue
        with grpc.insecure_channel(f"127.0.0.1:{address.port}") as channel, pytest.raises(grpc.RpcError) as refusal:
            channel.unary_unary("/ray.serve.ASGIService/HandleRequest")(b"", timeout=30)
        assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_replicas_follow_the_load_share_a_site_and_survive_a_kill(server, office, office_run, monkeypatch, tmp_path):
    monkeypatch.setenv("CSIRAY_API_KEY", KEY)
    assert len(replica_urls(server)) == 1
    with load_on(server, office, 32) as load:
        first, second = until(lambda: len(urls := replica_urls(server)) == 2 and urls, "a second replica").items()
        with open(captures_of(office_run, "csi.csv")[0], "rb") as file:
            (tmp_path / "short.csv").write_bytes(b"".join(file.readlines()[:600]))
        with connect(stream_url(first[1], "x", watch=True), additional_headers=AUTHORIZED, max_queue=None) as viewer:
            viewer.recv()
            asyncio.run(Sender(Sources([str(tmp_path / "short.csv")], speed=10), second[1], "x").run())
            viewer.send('{"end": true}')
            times_ns = [each["time_ns"] for each in map(json.loads, viewer) if each["type"] == "prediction"]
        assert times_ns == office.predict_captures(tmp_path / "short.csv")["time_ns"].to_pylist()
        assert load.failures() == 0
        first[0].kill()
        count = len(load.latencies_s)
        until(lambda: len(load.latencies_s) > count + 1000, "answers after the kill")
        until(lambda: len(replica_urls(server)) == 2, "the replacement")
    print(f"{load.failures()} of {len(load.latencies_s)} requests failed around a killed replica")
    assert load.failures() <= 32
    assert models_that_answered(load, office) == {office.name}
    until(lambda: len(named(server, "ServeReplica:csiray:")) == 1, "the way back to one replica")
    metrics = httpx.get(f"{server.url}/metrics", headers=AUTHORIZED).text
    assert float(re.search(r"^csiray_predictions_total (.+)$", metrics, re.MULTILINE)[1]) > count


def test_a_broken_bundle_is_ignored_and_a_new_one_drops_no_request(server, office, office_run):
    cell = next(cell for cell in office_run.manifest.cells if cell.method == "naive" and cell.label_ratio < 1)
    (old_replica,) = replica_urls(server)
    with load_on(server, office, 2) as load:
        (server.bundle / office.bundle.weights).write_bytes(b"cut short")
        until(lambda: "cut short or altered" in server.log(), "the refusal")
        assert httpx.get(f"{server.url}/v1/model", headers=AUTHORIZED).json()["model"] == office.name
        weights = write_weights(str(server.bundle), office_run.model(cell).state_dict())
        changes = {"method": "naive", "params": cell.params.plain(), "weights": weights}
        storage.write_json(server.bundle / "bundle.json", office.bundle.plain() | changes)
        until(lambda: "Now serving naive" in server.log() and not old_replica.is_running(), "the rollout")
        until(lambda: len(load.latencies_s) > 10_000, "10,000 requests")
    print(f"{load.failures()} of {len(load.latencies_s)} requests failed across a rollout")
    assert load.failures() == 0
    newer = csiray.load(server.bundle)
    assert models_that_answered(load, office, newer) == {office.name, newer.name}


def test_overload_is_refused_rather_than_queued(server, office):
    with load_on(server, office, 300) as load:
        until(lambda: len(load.latencies_s) > 3000, "the answers to a flood")
    assert {status for _, status, _ in load.answers} - {429, 503} == {200}

    # A quick replica may keep up with any flood that this process can make, so these requests never finish. Of 300,
    # two replicas can hold 64 each. HAProxy keeps no queue of its own, so the others must be refused.
    unfinished = f"POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {KEY}\r\nContent-Length: 9\r\n\r\n{{"
    statuses = []
    with selectors.DefaultSelector() as waiting, ExitStack() as held:
        for _ in range(300):
            caller = held.enter_context(socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)))
            caller.sendall(unfinished.encode())
            waiting.register(caller, selectors.EVENT_READ)
        while len(statuses) < 300 - 2 * 64:
            answered = waiting.select(20)
            assert answered, f"Only {len(statuses)} callers were refused."
            statuses += [waiting.unregister(key.fileobj).fileobj.recv(12)[9:] for key, _ in answered]
    assert b"429" in statuses
    assert set(statuses) <= {b"429", b"503"}
    until(lambda: httpx.get(f"{server.url}/v1/model", headers=AUTHORIZED).status_code == 200, "room in the queue")


def test_sigterm_leaves_no_process(server):
    processes = family(server)
    assert any("haproxy" in process.name() for process in processes)
    server.process.terminate()
    server.process.wait(60)
    _, alive = psutil.wait_procs(processes, 5)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
