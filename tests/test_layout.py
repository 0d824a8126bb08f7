"""Rules of the source tree that no import contract covers."""

import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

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
