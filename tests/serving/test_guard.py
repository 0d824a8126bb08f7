import asyncio
import socket

import httpx
import pytest
from starlette.testclient import WebSocketDenialResponse
from tests.serving.harness import KEY, app_of, client_of

from csiray.errors import InputError
from csiray.serving.server import name_models, serving


def stream_status(client, **options):
    try:
        with client.websocket_connect("/v1/stream", **options) as stream:
            return stream.receive_json()["type"]
    except WebSocketDenialResponse as denial:
        return denial.status_code


def test_a_host_that_haproxy_could_not_reach_the_replicas_on_is_refused(office_run):
    with pytest.raises(InputError, match=r"--host 0\.0\.0\.0"), serving(name_models([office_run.best]), "127.0.0.2", 0):
        pass


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1"])
def test_other_addresses_are_refused_without_a_key(monkeypatch, office_run, host):
    monkeypatch.delenv("CSIRAY_API_KEY", raising=False)
    with pytest.raises(InputError, match="needs an API key"), serving(name_models([office_run.best]), host, 0):
        pass


def test_a_short_key_a_taken_port_and_a_missing_bundle_are_refused(monkeypatch, office_run, tmp_path):
    with pytest.raises(InputError, match="not a bundle"), serving(name_models([str(tmp_path)]), "127.0.0.1", 0):
        pass
    models = name_models([office_run.best])
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(InputError, match="Cannot listen"),
        serving(models, *taken.getsockname()),
    ):
        pass
    monkeypatch.setenv("CSIRAY_API_KEY", "short")
    with pytest.raises(InputError, match="at least 16"), serving(models, "127.0.0.1", 0):
        pass


def test_models_need_distinct_names_and_known_settings():
    models = name_models(["a", "hall=s3://bucket/run?region=x"], ["replicas.max=2"])
    assert (models["hall"].bundle, models[""].replicas.max) == ("s3://bucket/run?region=x", 2)
    for bundles, settings, cause in [
        (["a", "b"], [], "name of its own"),
        (["v1=a"], [], "name of its own"),
        (["a"], ["limit.queue=1"], "Did you mean 'limits'"),
        (["a"], ["replicas.min=9"], "above max"),
    ]:
        with pytest.raises(InputError, match=cause):
            name_models(bundles, settings)


def test_the_key_guards_everything_but_the_static_pages(office):
    with client_of(office, KEY) as client:
        paths = client.get("/openapi.json", headers={"X-API-Key": KEY}).json()["paths"]
        for path, methods in (paths | {"/openapi.json": ["get"]}).items():
            for method in methods:
                assert client.request(method, path).status_code == 401
                assert client.request(method, path, headers={"Authorization": f"Bearer {KEY}x"}).status_code == 401
                assert client.request(method, path, headers={"Authorization": f"Bearer {KEY}"}).status_code != 401
        for path in ("/", "/docs", "/static/live.js"):
            assert office.name not in client.get(path).raise_for_status().text
        assert stream_status(client) == 401
        assert stream_status(client, subprotocols=["csiray", "csiray.key.zz"]) == 401
        assert stream_status(client, subprotocols=["csiray", f"csiray.key.{KEY.encode().hex()}"]) == "hello"
        assert stream_status(client, headers={"Authorization": f"Bearer {KEY}"}) == "hello"


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://localhost:3000"},
        {"origin": "http://rebound.example", "host": "rebound.example"},
        {"host": "127.0.0.1.rebound.example"},
    ],
)
def test_a_page_from_elsewhere_cannot_use_a_local_endpoint(client, window, headers):
    assert client.post("/v1/predict", json={"stations": window}, headers=headers).status_code == 403
    assert client.get("/v1/model", headers=headers).status_code == 403
    assert stream_status(client, headers=headers) == 403


def test_its_own_page_and_listed_origins_can(office):
    listed = "https://dashboard.example"
    with client_of(office, KEY, origins=[listed]) as client:
        asking = {"origin": listed, "access-control-request-method": "POST"}
        assert client.options("/v1/predict", headers=asking).headers["access-control-allow-origin"] == listed
        assert client.get("/v1/model", headers={"origin": listed}).status_code == 401
        for origin in (listed, "http://localhost"):
            assert client.get("/v1/model", headers={"origin": origin, "x-api-key": KEY}).status_code == 200


def test_bodies_batches_and_streams_have_limits(office, window):
    limits = {"body_bytes": 400_000, "json_bytes": 200_000, "batch": 2, "streams": 1, "sites": 1}
    with client_of(office, limits=limits) as client:
        for path, sent in [
            ("/v1/predict/capture", {"content": bytes(400_001)}),
            ("/v1/predict/capture", {"content": iter([bytes(300_000)] * 2)}),
            ("/v1/predict", {"content": b" " * 200_001}),
            ("/v1/predict", {"json": {"batch": [{"stations": window}] * 3}}),
        ]:
            response = client.post(path, **sent)
            assert (response.status_code, "limit" in response.json()["error"]) == (413, True)
        assert client.post("/v1/predict", json={"batch": [{"stations": window}] * 2}).status_code == 200
        with client.websocket_connect("/v1/stream") as stream:
            stream.receive_json()
            assert stream_status(client) == 429
        with client.websocket_connect("/v1/stream?site=second") as stream:
            assert "limits.sites" in stream.receive_json()["error"]


def test_a_body_that_stalls_gives_its_place_back(office, monkeypatch):
    monkeypatch.setattr("csiray.serving.guard.STALLED_S", 0.05)

    async def stall():
        async def body():
            yield b"{"
            await asyncio.Event().wait()

        transport = httpx.ASGITransport(app_of(office, limits={"queue": 1}))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.post("/v1/predict", content=body()), await client.get("/v1/model")

    assert [answer.status_code for answer in asyncio.run(stall())] == [408, 200]


def test_a_full_queue_answers_429_at_once_and_recovers(office):
    async def overload():
        entered, release = asyncio.Semaphore(0), asyncio.Event()

        async def slow_body():
            entered.release()
            await release.wait()
            yield b"{}"

        transport = httpx.ASGITransport(app_of(office, limits={"queue": 2}))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            held = [asyncio.create_task(client.post("/v1/predict", content=slow_body())) for _ in range(2)]
            for _ in held:
                await entered.acquire()
            refused = await client.get("/v1/model")
            release.set()
            await asyncio.gather(*held)
            return refused, await client.get("/v1/model")

    refused, later = asyncio.run(overload())
    assert (refused.status_code, refused.headers["retry-after"], later.status_code) == (429, "1", 200)
