"""A cluster of two Ray nodes on this machine, with all data in an S3 bucket."""

import os
import subprocess
import sys

import pytest
import yaml
from tests.local import tiny_config

import csiray
from csiray import storage
from csiray.runs.folder import Run
from csiray.simulate import simulate

pytestmark = pytest.mark.ray

DRIVER = """
import sys
from ray.cluster_utils import Cluster
import csiray

cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
try:
    cluster.add_node(num_cpus=1)
    csiray.run(sys.argv[1], sys.argv[2], address=cluster.address)
finally:
    cluster.shutdown()
"""
CALLBACK = """
from pathlib import Path
from ray.tune import Callback

class Note(Callback):
    def __init__(self, path):
        self.path = path

    def on_trial_complete(self, iteration, trials, trial, **info):
        with Path(self.path).open("a") as file:
            print(trial.config["number"], file=file)
"""


@pytest.mark.skipif(
    os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0",
    reason="a plain Ray cluster reaches beyond loopback; run this in a network namespace with that variable at 0",
)
def test_a_whole_run_with_all_data_in_a_bucket(bucket, tmp_path):
    captures, out = storage.join(bucket, "captures"), storage.join(bucket, "run")
    simulate("office", captures, seconds=40)
    sweep = {"trials": 2, "callbacks": {"notes:Note": {"path": str(tmp_path / "noted")}}}
    config = tiny_config("office", captures, methods=["crossl_sma"], sweep=sweep, evaluation={"max_subsets": 2})
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config | {"seeds": [1, 2]}))
    (tmp_path / "notes.py").write_text(CALLBACK)
    command = [sys.executable, "-c", DRIVER, "config.yaml", out]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stderr[-4000:]

    run = Run(out)
    assert run.manifest.provenance["cluster"]["workers"] == 2
    assert run.trials["state"].to_pylist() == ["complete"] * 2
    assert sorted((tmp_path / "noted").read_text().split()) == ["0", "1"]
    assert {"report.html", "optuna.db", "best/bundle.json"} <= storage.walk(out).keys()
    assert csiray.load(out).predict_captures(storage.join(captures, "csi.csv")).num_rows > 200
