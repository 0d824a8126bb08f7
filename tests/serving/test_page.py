"""The live page in headless Chromium, driven over its DevTools socket."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from tests.serving.harness import KEY, app_of, captures_of, edited_copy, hosted, sending, until
from websockets.sync.client import connect

MARKUP = '<img src=x onerror="window.hacked=1"><b>bold</b>'
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --no-proxy-server "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-port=0 --window-size=1200,760"
)


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self.requested, self.errors = [], []
        self.call("Network.enable"), self.call("Runtime.enable")

    def call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while "id" not in (message := json.loads(self._socket.recv(60))):
            if message["method"] == "Network.requestWillBeSent":
                self.requested.append(message["params"]["request"]["url"])
            elif message["method"] == "Runtime.exceptionThrown":
                self.errors.append(message["params"])
        return message.get("result", {})

    def open(self, url):
        self.call("Page.navigate", url=url)
        self.requested.clear()

    def run(self, script):
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        return result.get("result", {}).get("value")

    def wait(self, script):
        return until(lambda: self.run(script), script, 60)

    def wait_for_text(self, selector, text):
        self.wait(f"document.querySelector({selector!r})?.textContent.includes({text!r})")


@contextmanager
def browser(program):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = [*FLAGS.split(), f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        with subprocess.Popen([program, *flags, "about:blank"], stderr=subprocess.DEVNULL) as process:
            try:
                active = Path(profile, "DevToolsActivePort")
                port = until(lambda: active.exists() and active.read_text().split(), "Chromium")[0]
                target = httpx.put(f"http://127.0.0.1:{port}/json/new", timeout=60).json()
                with connect(target["webSocketDebuggerUrl"], max_size=None, max_queue=None, proxy=None) as socket:
                    yield Tab(socket)
            finally:
                process.terminate()


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    with browser(program) as tab:
        yield tab


@pytest.fixture
def tab(chromium):
    yield chromium
    chromium.open("about:blank")
    assert chromium.errors == []


def test_positions_switches_key_and_markup(tab, office_run, tmp_path, monkeypatch):
    def edit(manifest):
        manifest["inputs"]["stations"][0] = manifest["inputs"]["radio"]["stations"][0]["name"] = MARKUP
        manifest["target"]["names"] = [MARKUP]
        manifest["min_stations"] = 2

    monkeypatch.setenv("CSIRAY_API_KEY", KEY)
    app = app_of(edited_copy(office_run, tmp_path / "bundle", edit), KEY)
    with hosted(app) as url:
        tab.open(url)
        tab.wait("!!document.querySelector('#key')")
        tab.run(f"document.querySelector('#key').value = {KEY!r}; document.querySelector('form button').click()")
        tab.wait_for_text(".state", "silent")
        with sending(url, *captures_of(office_run, "csi.csv")):
            tab.wait_for_text("#detail", "8 of 8 stations, 90% coverage")
            tab.wait("document.querySelectorAll('.state.live').length == 8 && !!document.querySelector('.interval')")
            assert tab.run("document.querySelector('.name').textContent") == MARKUP
            assert tab.run("document.querySelector('#answer').textContent").startswith(MARKUP)
            assert tab.run("[document.querySelectorAll('img, b').length, window.hacked ?? 0]") == [0, 0]
            tab.run("document.querySelector('[role=switch]').click()")
            tab.wait_for_text("#detail", "7 of 8 stations")
            tab.run("[...document.querySelectorAll('[role=switch]')].slice(2).forEach((each) => each.click())")
            tab.wait_for_text("#answer", "Abstained")
        tab.wait_for_text(".state", "silent")
        assert [each for each in tab.requested if not each.startswith((url, "data:"))] == []
        tab.open(f"{url}/docs")
        tab.wait_for_text("#operations", "POST /v1/predict/capture")
        assert tab.run("document.querySelectorAll('img, b').length") == 0


def test_pictures(tab, factory_run):
    with hosted(app_of(factory_run)) as url, sending(url, *captures_of(factory_run, "station[123].pcap"), loop=True):
        tab.open(url)
        assert tab.wait("document.querySelector('#view img')?.naturalWidth") == 32


def test_classes(tab, activity_run):
    paths = captures_of(activity_run, "subject*/station[12].csv")[:2]
    with hosted(app_of(activity_run)) as url, sending(url, *paths, speed=4, loop=True):
        tab.open(url)
        tab.wait("!!document.querySelector('.likely')")
        total = tab.run("[...document.querySelectorAll('meter')].reduce((sum, bar) => sum + bar.value, 0)")
    assert total == pytest.approx(1, abs=1e-3)


def test_a_page_of_another_origin_is_refused(tab, office):
    with hosted(app_of(office)) as url, hosted(app_of(office)) as other:
        opens = (
            "new Promise((tell) => Object.assign(new WebSocket('{}/v1/stream'.replace('http', 'ws')),"
            "{{onopen: () => tell('open'), onerror: () => tell('refused')}}))"
        )
        # A document with no content security policy, which would otherwise be what refuses.
        tab.open(f"{other}/metrics")
        tab.wait_for_text("body", "csiray_model_info")
        assert (tab.run(opens.format(other)), tab.run(opens.format(url))) == ("open", "refused")
