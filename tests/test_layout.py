"""Rules of the source tree that no import contract covers."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def loaded_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print('', *sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.splitlines()[-1].split()
    )


def test_the_source_root_does_not_shadow_pythons_platform():
    assert not (ROOT / "platform/__init__.py").exists()


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import csiray", {"numpy", "pydantic"}),
        ("from csiray.cli import app; app(['--help'])", {"numpy", "pydantic", "torch", "ray"}),
        ("import csiray; csiray.read", {"torch", "ray", "pydantic"}),
        ("import csiray; csiray.load", {"ray", "sklearn", "matplotlib", "optuna"}),
    ],
)
def test_quick_commands_load_nothing_heavy(code, heavy):
    loaded = loaded_by(code)
    assert "csiray" in loaded
    assert not loaded & heavy


def test_every_import_is_a_declared_dependency():
    def plain(name):
        return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [name for extra, names in project["optional-dependencies"].items() if extra != "dev" for name in names]
    declared = set(map(plain, project["dependencies"] + extras))
    imported = set()
    for path in (ROOT / "platform").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    owners = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"csiray"}
    assert {name for name in outside if not declared & set(map(plain, owners.get(name, [name])))} == set()


@pytest.mark.parametrize("job", sorted((ROOT / "jobs").glob("*.py")), ids=lambda job: job.stem)
def test_a_job_says_that_it_is_quick_and_fails_on_a_bad_override(job):
    assert os.access(job, os.X_OK)
    assert job.read_text().startswith("#!/usr/bin/env python3\n")
    quick = subprocess.run([sys.executable, job, "seeds=[0,0]"], capture_output=True, text=True, cwd=ROOT)
    config = re.search(r"quick size, (\w+)_quick\.", quick.stdout)[1]
    assert quick.stdout.rstrip().endswith(f"ray job submit -- jobs/{job.name} {config}")
    assert (quick.returncode, "none twice" in quick.stderr) == (2, True)


def test_the_wheel_has_every_file_of_the_package_and_finds_its_configs(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    shutil.unpack_archive(wheel, tmp_path, "zip")

    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.*") if "__pycache__" not in path.parts}

    shipped = {"config/shipped" / name for name in files(ROOT / "configs")}
    assert files(tmp_path / "csiray") == files(ROOT / "platform/csiray") | shipped
    code = "from csiray.config import shipped_configs; print(shipped_configs()['office_quick'])"
    found = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert Path(found.strip()) == tmp_path / "csiray/config/shipped/office_quick.yaml"


def test_what_is_optional_is_named_where_it_is_missing(activity_run, tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["triton", "onnx", "onnxruntime", "onnxscript", "serial"]))
import csiray.live.devices, csiray.serving.edge, torch
from csiray.errors import InputError

predictor = csiray.load(sys.argv[1])
print(predictor.predict_clip(torch.ones(2, *predictor.inputs.shape).numpy())["prediction"] in predictor.target.names)
for attempt in (
    lambda: csiray.serving.edge.export_bundle(sys.argv[1], "model.onnx", int8=False, run=None),
    lambda: next(csiray.live.devices.from_serial("port", 9600)),
):
    try:
        attempt()
    except InputError as error:
        print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, activity_run.best], cwd=tmp_path, text=True)
    predicted, export, serial = printed.splitlines()
    assert predicted == "True"
    assert "pip install 'csiray[export]'" in export
    assert "pip install 'csiray[serial]'" in serial
