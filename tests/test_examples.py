"""The files of examples/, used as docs/extending.md says: beside a config, with nothing on the import path."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from tests.local import run_locally, tiny_config
from tests.own_modules import forgetting_modules

import csiray
from csiray import plugins
from csiray.config import load_config
from csiray.errors import InputError
from csiray.simulate import simulate

EXAMPLES = Path(__file__).parents[1] / "examples"
MODULES = sorted(EXAMPLES.glob("*.py"))
OWN_ENCODER = {"name": "crossl_sma", "params": {"network.encoder": "conv_encoder:Conv"}}


@pytest.fixture
def lab(tmp_path):
    """Writes a config into a folder that holds the examples."""
    for module in MODULES:
        shutil.copy(module, tmp_path)

    def write(**settings):
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(tiny_config("office") | settings))
        return tmp_path / "config.yaml"

    with forgetting_modules(tmp_path):
        yield write


def own_radio(folder):
    """The `data` of a simulated office in the example reader's format, and the capture that it was made from."""
    simulate("office", str(folder), seconds=90)
    capture = csiray.read(folder / "csi.csv")
    rows = np.zeros(len(capture.csi), [("time_us", "<u8"), ("mac", "<u8"), ("pairs", "<i2", (64, 2))])
    rows["time_us"], rows["mac"] = capture.time_ns // 1000, capture.transmitter
    rows["pairs"] = np.stack([capture.csi[:, 0].real, capture.csi[:, 0].imag], axis=-1)
    (folder / "csi.bin").write_bytes(rows.tobytes() + b"cut")
    return tiny_config("office", folder)["data"] | {"captures": "csi.bin", "format": "my_radio:READER"}, capture


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.name)
def test_an_example_is_under_40_lines(module):
    assert len(module.read_text().splitlines()) < 40


def test_a_reader_and_a_method_train_and_predict(lab, tmp_path):
    data, original = own_radio(tmp_path / "data")
    run = run_locally(lab(data=data, methods=["constant", "ridge:RIDGE"]), tmp_path / "run")
    read = csiray.read(tmp_path / "data/csi.bin", format="my_radio:READER")
    np.testing.assert_array_equal(read.csi, original.csi)
    assert read.rejected == {"truncated": 1}

    predictor = csiray.load(run)
    assert predictor.card["method"] == "ridge:RIDGE"
    predicted = predictor.predict_captures(tmp_path / "data/csi.bin")
    time_s, x = np.loadtxt(tmp_path / "data/positions.csv", delimiter=",", skiprows=1).T
    errors = predicted["x"].to_numpy() - np.interp(predicted["time_s"], time_s, x)
    assert np.sqrt(np.mean(errors**2)) < x.std() / 2


def test_an_encoder_is_trained_and_stored(lab, tmp_path):
    run = run_locally(lab(methods=[OWN_ENCODER]), tmp_path / "run")
    assert "Conv" in {type(part).__name__ for part in csiray.load(run).model.modules()}


def test_edited_code_never_meets_stale_results(lab, tmp_path):
    def append(name, line):
        with (tmp_path / name).open("a") as file:
            file.write(f"{line}\n")

    def folders():
        cells = run_locally(config, tmp_path / "run").manifest.cells
        return np.array([cells[0].dataset, cells[0].folder, cells[1].folder, cells[2].folder, cells[2].encoder])

    append("sizes.py", "WIDTH = 1")
    append("conv_encoder.py", "from sizes import WIDTH")
    config = lab(data=own_radio(tmp_path / "data")[0], methods=["constant", "ridge:RIDGE", OWN_ENCODER])
    before = folders()
    carried = {Path(path).name for path in plugins.carried_modules()}
    assert carried == {"conv_encoder.py", "my_radio.py", "ridge.py", "sizes.py"}
    for name, renewed in {"plots.py": [], "ridge.py": [2], "sizes.py": [3, 4], "my_radio.py": [0, 1, 2, 3, 4]}.items():
        append(name, "# edited")
        after = folders()
        assert np.flatnonzero(before != after).tolist() == renewed
        before = after


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"params": OWN_ENCODER["params"]}, "no effect on constant or fusion"),
        ({"methods": [OWN_ENCODER | {"name": "naive"}, "crossl"]}, "no effect on naive"),
        ({"methods": ["conv_encoder:Conv"]}, "is not a Method"),
        ({"methods": ["rigde:RIDGE"]}, "No module named 'rigde'"),
    ],
)
def test_code_that_would_not_be_used_is_refused(lab, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        run_locally(lab(**settings), tmp_path / "run", stage="prepare")


def test_a_file_that_another_module_hides_is_refused(lab, tmp_path):
    (tmp_path / "ridge.py").rename(tmp_path / "json.py")
    with pytest.raises(InputError, match="Rename one"):
        load_config(lab(methods=["json:RIDGE"]))


@pytest.mark.ray
def test_rays_workers_get_the_files_beside_the_config_and_a_bundle_does_not(lab, tmp_path):
    def command(*arguments):
        program = Path(sys.executable).with_name("csiray")
        return subprocess.run([program, *arguments], cwd=tmp_path / "data", capture_output=True, text=True)

    config = lab(data=own_radio(tmp_path / "data")[0], methods=["ridge:RIDGE"], compute={"workers": 1})
    finished = command("run", config, "--out", "run")
    assert finished.returncode == 0, finished.stderr
    for folder in ("data", "data/run/best"):
        shutil.copy(tmp_path / "ridge.py", tmp_path / folder)
    assert "PYTHONPATH" in command("predict", "run/best", "csi.bin", "--out", "out.csv").stderr
