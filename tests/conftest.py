import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("csiray", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("csiray")


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `captures/`, `wsr/` and `esp_fi_har/`."""
    if "CSIRAY_TEST_DATA" not in os.environ:
        pytest.skip("CSIRAY_TEST_DATA does not name a folder of real recordings")
    return Path(os.environ["CSIRAY_TEST_DATA"])
