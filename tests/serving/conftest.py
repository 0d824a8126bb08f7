import pytest
from tests.serving.harness import client_of

import csiray


@pytest.fixture(scope="session")
def office(office_run):
    return csiray.load(office_run)


@pytest.fixture(scope="session")
def windows(office_run):
    return office_run.dataset(office_run.manifest.cells[0]).load("test")


@pytest.fixture
def window(office, windows):
    """A request's `stations`, with all of them present."""
    return dict(zip(office.stations, windows.features[windows.present.all(axis=1)][0].tolist(), strict=True))


@pytest.fixture
def client(office):
    with client_of(office) as client:
        yield client
