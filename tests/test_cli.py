"""The commands that need no Ray."""

import json
import sys
from pathlib import Path

import pandas as pd
import pytest

from csiray import cli


@pytest.fixture
def csiray(monkeypatch, capsys):
    """Runs a command in this process, and gives its status, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["csiray", *map(str, arguments)])
        monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_simulate_inspect_and_init(csiray, tmp_path):
    assert csiray("simulate", "office", "--out", tmp_path, "--seconds", 20)[0] == 0
    (tmp_path / "notes.md").write_text("# Notes\n")
    status, output, errors = csiray("inspect", tmp_path / "csi.csv", tmp_path / "notes.md", "--json")
    (described,) = map(json.loads, output.splitlines())
    assert {"path", "format", "records", "rejected", "stations", "duration_s"} <= described.keys()
    assert (len(described["stations"]), sum(described["stations"].values())) == (8, described["records"])
    assert (status, errors.startswith(f"csiray: {tmp_path / 'notes.md'}")) == (2, True)

    status, output, _ = csiray("init", tmp_path)
    assert (status, output) == (0, (tmp_path / "csiray.yaml").read_text())
    assert "is there already" in csiray("init", tmp_path)[2]
    assert "fusion: up to 8 trial(s), 3 fit(s)" in csiray("run", tmp_path / "csiray.yaml", "--dry-run")[1]


def test_predict_takes_named_stations(csiray, factory_run, tmp_path):
    capture = next(Path(factory_run.folder).glob("simulated/*/station2.pcap"))
    assert csiray("predict", factory_run.best, f"station2={capture}", "--out", tmp_path / "out.csv")[0] == 0
    table = pd.read_csv(tmp_path / "out.csv")
    assert (len(table), set(table.stations_used)) == (41, {"station2"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "ofice", "--out", "x"], "Did you mean 'office'"),
        (["run", "office"], "--out RUN"),
        (["run", "office", "methods=[crosl_sma]", "--out", "x"], "Did you mean 'crossl_sma'"),
        (["run", "office", "methods=[wicsnet]", "--out", "x"], "does not take windows"),
        (["predict", "nowhere", "a.csv", "--out", "x.xls"], ".csv, .parquet"),
        (["predict", "nowhere", "a.csv", "--out", "x.csv"], "not a bundle"),
        (["report", "a", "b"], "--out FILE"),
        (["report", "nowhere"], "not an evaluated run"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(csiray, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, _, errors = csiray(*arguments)
    assert (status, len(errors.splitlines())) == (2, 1)
    assert message in errors
    assert not list(tmp_path.iterdir())


def test_no_recording_is_replaced(csiray, office_run, tmp_path):
    capture = tmp_path / "csi.csv"
    capture.write_text("type,role,mac\n")
    assert "could be replaced" in csiray("simulate", "office", "--out", tmp_path, "--seconds", 1)[2]
    assert "other than predictions" in csiray("predict", office_run.best, "--out", capture, "other.csv")[2]
    assert capture.read_text() == "type,role,mac\n"
    for _ in range(2):
        assert csiray("simulate", "office", "--out", tmp_path / "new", "--seconds", 2)[0] == 0
        assert csiray("predict", office_run.best, tmp_path / "new/csi.csv", "--out", tmp_path / "out.csv")[0] == 0
