import time

import pytest

from csiray import storage
from csiray.errors import InputError
from csiray.runs import lease
from csiray.runs.lease import Lease


@pytest.fixture(autouse=True)
def quick_beats(monkeypatch):
    monkeypatch.setattr(lease, "_BEAT_S", 0.3)


def test_a_second_driver_is_refused_until_the_first_leaves(bucket):
    with Lease(bucket) as first:
        with pytest.raises(InputError, match="is writing this run"), Lease(bucket):
            pass
        first.renew()
    with Lease(bucket):
        assert len(storage.walk(bucket)) == 1
    assert not storage.walk(bucket)


def test_a_silent_driver_on_another_host_is_outlasted(tmp_path):
    storage.write_json(tmp_path / "work/drivers/dead.json", {"host": "elsewhere", "process": 1, "beat": "last"})
    started = time.monotonic()
    with Lease(str(tmp_path)):
        assert time.monotonic() - started > 1.4
        assert len(storage.walk(tmp_path)) == 1


def test_a_paused_driver_learns_that_it_was_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(Lease, "_beat", lambda self: None)
    with Lease(str(tmp_path)) as paused, Lease(str(tmp_path)) as second:
        with pytest.raises(InputError, match="taken over"):
            paused.renew()
        second.renew()
