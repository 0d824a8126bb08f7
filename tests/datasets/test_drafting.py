import shutil

import pytest
import yaml
from tests.local import run_locally

from csiray.datasets.drafting import draft_config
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
