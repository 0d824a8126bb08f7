import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "ssd_gpu.py"
BARE_HOST = f"""
import runpy, sys
sys.modules.update(dict.fromkeys(["pydantic", "pyarrow", "ray", "scipy", "numba", "mamba_ssm", "fla"]))
sys.path.insert(0, {str(SCRIPT.parent)!r})
runpy.run_path({str(SCRIPT)!r}, run_name="__main__")
"""


def test_rehearses_with_only_torch_triton_and_numpy(tmp_path):
    pytest.importorskip("triton")
    command = [sys.executable, "-c", BARE_HOST, "--rehearse", "--json", tmp_path / "report.json"]
    environment = os.environ | {"TRITON_INTERPRET": "1", "OMP_NUM_THREADS": "1"}
    output = subprocess.check_output(command, env=environment, text=True)
    report = json.loads((tmp_path / "report.json").read_text())
    assert [row["passed"] for row in report["checks"]] == [True] * 3
    assert [row["scan"] for row in report["scans"]] == ["csiray, triton", "csiray, torch"]
    assert len(report["steps"]) == 4
    assert "Rehearsal on a CPU" in output
    assert "Leaving out mamba-ssm" in output
    assert "Leaving out fla-core" in output
