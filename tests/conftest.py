import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from tests.servers import Seaweed, free_ports, program

settings.register_profile("csiray", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("csiray")
torch.set_num_threads(1)


def pytest_addoption(parser):
    parser.addoption("--all-faults", action="store_true", help="inject every fault in every stage, which is slow")


@pytest.fixture(scope="session")
def all_faults(pytestconfig):
    if not pytestconfig.getoption("all_faults"):
        pytest.skip("slow: `make faults` runs it")


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `captures/`, `wsr/` and `esp_fi_har/`."""
    if "CSIRAY_TEST_DATA" not in os.environ:
        pytest.skip("CSIRAY_TEST_DATA does not name a folder of real recordings")
    return Path(os.environ["CSIRAY_TEST_DATA"])


@pytest.fixture
def bucket(monkeypatch):
    """The URI of a folder on a mock of S3, which needs no program. `seaweed` is a real server."""
    (port,) = free_ports(1)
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


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    """A running `Seaweed`, with its credentials in the environment. `seaweed.uri(folder)` names a folder on it."""
    program("weed", "seaweedfs")
    store = Seaweed(tmp_path_factory.mktemp("seaweed"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in store.environment.items():
            patch.setenv(name, value)
        try:
            store.start()
            yield store
        finally:
            store.stop()


def _tiny_run(folders, scene, **settings):
    from tests.local import run_locally, tiny_config

    return run_locally(tiny_config(scene, **settings), folders.mktemp(scene))


@pytest.fixture(scope="session")
def office_run(tmp_path_factory):
    """Positions from 8 stations in one file. Its captures are below `simulated/`."""
    settings = {"seeds": [0, 1], "label_ratios": [0.2, 1.0], "sweep": {"trials": 2}, "evaluation": {"max_subsets": 8}}
    return _tiny_run(tmp_path_factory, "office", methods=["constant", "naive", "crossl_sma"], **settings)


@pytest.fixture(scope="session")
def factory_run(tmp_path_factory):
    """Pictures from 3 stations with a file each."""
    return _tiny_run(tmp_path_factory, "factory", methods=["crossl_sma"])


@pytest.fixture(scope="session")
def activity_run(tmp_path_factory):
    """Classes from clips of 2 stations, in 3 folds."""
    return _tiny_run(tmp_path_factory, "activity", methods=["wicsnet"])
