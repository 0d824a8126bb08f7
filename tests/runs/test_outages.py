from unittest.mock import Mock

import pytest

from csiray.errors import InputError
from csiray.runs import outages
from csiray.runs.outages import through_outages

AWAY = OSError("connection refused")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(outages, "_POLL_S", 0)


def test_any_error_during_an_outage_is_followed_by_another_try():
    stage = Mock(side_effect=[RuntimeError("a library's own error")] * 5 + ["done"])
    assert through_outages(stage, Mock(side_effect=[AWAY, AWAY, None] * 5)) == "done"


@pytest.mark.parametrize(("error", "tries"), [(InputError("bad labels"), 1), (OSError("access denied"), 3)])
def test_an_error_with_no_outage_ends_the_run(error, tries):
    stage = Mock(side_effect=error)
    with pytest.raises(type(error)):
        through_outages(stage, Mock())
    assert stage.call_count == tries


def test_the_wait_has_an_end(monkeypatch):
    monkeypatch.setattr(outages, "_PATIENCE_S", 0.01)
    with pytest.raises(OSError, match=r"has been away for .*connection refused"):
        through_outages(Mock(side_effect=AWAY), Mock(side_effect=AWAY))
