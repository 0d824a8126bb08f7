import shutil
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pytest
import yaml
from tests.local import run_locally

from csiray.config.labels import LabelsConfig
from csiray.datasets.drafting import draft_config
from csiray.datasets.labels import read_labels
from csiray.datasets.labels.wall_clock import fit_wall_clock
from csiray.datasets.patterns import pattern_for_each
from csiray.errors import InputError
from csiray.simulate import simulate


def drafted(folder):
    text, unsettled = draft_config(folder)
    assert unsettled is None
    return yaml.safe_load(text)["data"]


@pytest.mark.parametrize(
    ("scene", "seconds", "captures", "labels"),
    [
        ("office", 40, "csi.csv", "positions.csv"),
        ("factory", 6, "station{station}.pcap", "pictures"),
        ("activity", 30, "subject{subject}/station{station}.csv", "subject{subject}/labels.csv"),
    ],
)
def test_each_simulated_scene_gets_a_config_that_runs(tmp_path, scene, seconds, captures, labels):
    simulate(scene, str(tmp_path / "data"), seconds=seconds)
    (tmp_path / "data/README.txt").write_text("Recorded on Monday, in the hall.\nThe door was open, mostly.\n")
    data = drafted(tmp_path / "data")
    assert (data["captures"], data["labels"]["path"]) == (captures, labels)
    assert run_locally({"data": data, "methods": "constant", "seeds": 0}, tmp_path / "run").results.num_rows


def test_real_runs_with_headerless_labels(real_data):
    data = drafted(real_data / "wsr/LOS_Set_A")
    assert data["captures"] == "0627_2D-multi-link_A_L{group}/csi_rx_2021-06-27_{run}.dat"
    assert data["labels"]["targets"] == {"column2": 2, "column3": 3, "column4": 4}
    assert data["split"] == {"by": "run", "within": "group"}


def test_real_trials_in_a_folder_for_each_class(real_data):
    data = drafted(real_data / "esp_fi_har")
    assert data["captures"] == "{group1}_amp/{label}/3-{run}.mat"
    assert data["array"] == {"axes": ["time", "subcarrier"]}
    assert data["clip"] == {"length": 950, "average": 2, "dwt_levels": 2}


def test_what_a_draft_cannot_know_is_named(tmp_path):
    with pytest.raises(InputError, match="holds no captures"):
        draft_config(tmp_path)
    simulate("office", str(tmp_path), seconds=20)
    shutil.move(tmp_path / "positions.csv", tmp_path / ".away")
    assert "labels.csv: no such file" in draft_config(tmp_path)[1]


def test_a_short_field_is_put_only_where_it_belongs():
    recordings = [{"run": "1"}, {"run": "2"}]
    assert pattern_for_each(["notes.csv", "cam1_take1.csv", "cam1_take2.csv"], recordings) == "cam1_take{run}.csv"


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Kathmandu", "Australia/Sydney", "America/Los_Angeles"])
@pytest.mark.parametrize("dated", [True, False])
def test_a_workbook_of_wall_clock_times_lands_on_the_captures(tmp_path, zone, dated):
    simulate("office", str(tmp_path), seconds=20)
    rows = np.loadtxt(tmp_path / "positions.csv", delimiter=",", skiprows=1)[::6]
    (tmp_path / "positions.csv").unlink()
    book = openpyxl.Workbook()
    book.active.append(["Time", "x (m)"])
    for time_s, x in rows.tolist():
        moment = datetime.fromtimestamp(time_s, ZoneInfo(zone)).replace(tzinfo=None)
        book.active.append([moment if dated else moment.time(), x])
    book.save(tmp_path / "Labels (final).xlsx")
    config = LabelsConfig(**drafted(tmp_path)["labels"])
    labels = read_labels(str(tmp_path / config.path), config)
    np.testing.assert_allclose(labels.time_ns / 1e9, rows[:, 0], rtol=0, atol=2e-3)


@pytest.mark.parametrize(
    ("start", "end", "captured_s"),
    [("2023-11-14 22:20:00", "2023-11-14 22:30:00", 3 * 3600), ("0:13:20", "0:14:20", 60)],
    ids=["several zones fit", "times from the start"],
)
def test_no_zone_is_drafted_where_it_is_a_guess(tmp_path, start, end, captured_s):
    (path := tmp_path / "labels.csv").write_text(f"start,end,label\n{start},{end},walk\n")
    captured_ns = (1_700_000_000 * 10**9, (1_700_000_000 + captured_s) * 10**9)
    assert fit_wall_clock(str(path), LabelsConfig(path=""), captured_ns) == {}


def test_a_table_that_cannot_be_read_is_named_with_its_cause(tmp_path):
    simulate("office", str(tmp_path), seconds=20)
    (tmp_path / "positions.csv").write_text("time,x\n")
    assert "positions.csv: holds no table" in draft_config(tmp_path)[1]
