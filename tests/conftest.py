import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

settings.register_profile("csiray", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("csiray")
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `captures/`, `wsr/` and `esp_fi_har/`."""
    if "CSIRAY_TEST_DATA" not in os.environ:
        pytest.skip("CSIRAY_TEST_DATA does not name a folder of real recordings")
    return Path(os.environ["CSIRAY_TEST_DATA"])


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
