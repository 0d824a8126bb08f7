"""The app without Ray: behind a test client, or on a free loopback port in a thread."""

import asyncio
import shutil
import socket
import threading
import time
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

import uvicorn
from starlette.testclient import TestClient

import csiray
from csiray import storage
from csiray.bundle.store import FORMAT_VERSION
from csiray.live.sender import Sender
from csiray.live.sources import Sources
from csiray.serving.app import build_app
from csiray.serving.settings import Settings

KEY = "a key for tests only"


def app_of(bundle, key=None, hub=None, **settings):
    predictor = bundle if hasattr(bundle, "predict") else csiray.load(bundle)
    return build_app(predictor, Settings(bundle="", **settings), key and sha256(key.encode()).digest(), hub)


def client_of(bundle, key=None, **settings):
    return TestClient(app_of(bundle, key, **settings), "http://localhost", headers={"host": "localhost"})


def captures_of(run, pattern):
    return sorted(map(str, Path(run.folder, "simulated").glob(f"*/{pattern}")))


def edited_copy(run, folder, edit):
    """A copy of the run's bundle, with `edit` applied to its manifest."""
    shutil.copytree(run.best, folder)
    manifest = storage.read_versioned(folder / "bundle.json", FORMAT_VERSION)
    edit(manifest)
    storage.write_versioned(folder / "bundle.json", manifest)
    return folder


def until(condition, what, seconds=90):
    """The condition's first true value. The deadline only keeps a fault from hanging the suite."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return value


@contextmanager
def hosted(app, port=0):
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    with socket.create_server(("127.0.0.1", port)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        until(lambda: server.started, "the server")
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def sending(url, *sources, **options):
    """A sender of endless sources, in a thread."""
    answers, loop = [], asyncio.new_event_loop()
    task = loop.create_task(Sender(Sources(sources, **options), url, on_prediction=answers.append).run())

    def run():
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(task)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield answers
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()
