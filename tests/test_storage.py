"""Captures, datasets, runs and bundles on an S3-compatible server."""

import socket
import subprocess
import sys
import time
import urllib.request

import numpy as np
import pytest
from tests.local import run_locally, tiny_config

import csiray
from csiray import storage
from csiray.report import write_report
from csiray.simulate import simulate


@pytest.fixture
def bucket(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for name, value in {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "EC2_METADATA_DISABLED": "true"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:{port}/lab", method="PUT")).close()
            yield f"s3://lab/room 1?endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
        finally:
            server.kill()


def test_a_run_on_s3_equals_one_on_disk(bucket, tmp_path):
    runs = []
    for place in (bucket, str(tmp_path)):
        simulate("office", storage.join(place, "captures"), seconds=40)
        config = tiny_config("office", storage.join(place, "captures"), methods=["crossl_sma"], sweep={"trials": 2})
        runs.append(run_locally(config, storage.join(place, "run"), ["evaluation.max_subsets=2"]))
    assert runs[0].results == runs[1].results
    write_report(runs[:1], runs[0].report)
    assert b"crossl_sma" in storage.read_bytes(runs[0].report)
    remote, local = (
        csiray.load(run.best).predict_captures(storage.join(place, "captures", "csi.csv"))
        for run, place in zip(runs, (bucket, tmp_path), strict=True)
    )
    assert np.array_equal(remote["x"], local["x"])


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def write_half():
        with storage.open_output(tmp_path / "file") as file:
            file.write(b"ne")
            raise OSError("disk full")

    storage.write_bytes(tmp_path / "file", b"old")
    with pytest.raises(OSError, match="disk full"):
        write_half()
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("file", b"old")]
