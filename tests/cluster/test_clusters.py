"""What two real nodes compute together, and what they refuse."""

import os

import pytest
from tests.cluster.nodes import two_nodes
from tests.local import run_locally, tiny_config
from tests.servers import plain_ray

from csiray import storage

pytestmark = [pytest.mark.ray, plain_ray]

EXACT = {"network.dropout": 0, "train.precision": "fp32", "pretrain.precision": "fp32", "train.min_steps": 0}
# Adam turns rounding in a gradient near zero into a whole step.
PLAIN = {"train.optimizer": "sgd", "pretrain.optimizer": "sgd", "pretrain.learning_rate": 1e-4, "head.kind": "mlp"}
CASES = {
    "office": ("crossl_sma", {}, []),
    "activity": ("wicsnet", {"train.epochs": 3, "train.learning_rate": 0.01}, ["data.split.folds=null"]),
}


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with two_nodes(tmp_path_factory.mktemp("nodes")) as nodes:
        yield nodes


@pytest.mark.parametrize("scene", CASES)
def test_two_nodes_have_one_workers_loss_curves(nodes, scene, tmp_path):
    method, params, overrides = CASES[scene]
    config = tiny_config(scene, methods=[{"name": method, "params": EXACT | PLAIN | params}])
    ((_, scoring),) = run_locally(config, tmp_path, overrides, stage="train")
    jobs = [job for job in (scoring.fit.encoder, scoring.fit) if job]
    alone = [job.record() for job in jobs]
    for job in jobs:
        storage.remove(storage.join(job.folder, "manifest.json"))
    status, said = nodes.run("train", config, tmp_path, *overrides, "compute={workers: 2, parallel: batches}")
    assert status == 0, said
    for job, own in zip(jobs, alone, strict=True):
        shared = job.record()
        assert (own["workers"], shared["workers"]) == (1, 2)
        curves = [[entry["loss"] for entry in record["history"]] for record in (own, shared)]
        assert curves[0][-1] < curves[0][0]
        assert curves[1] == pytest.approx(curves[0], rel=1e-3)


@pytest.mark.parametrize("setting", ["--out", "data.root"])
def test_a_path_that_only_the_driver_sees_is_refused(nodes, setting, tmp_path):
    # Each process has its own folder of this name, as each node has its own disk.
    (tmp_path / "own").mkdir()
    own = "/proc/self/cwd/own"
    config = tiny_config("office", own if setting == "data.root" else None)
    status, said = nodes.run("run", config, own if setting == "--out" else tmp_path / "run", cwd=tmp_path)
    assert status == 2
    assert said.startswith(f"csiray: {setting}: the node at")
    assert said.endswith(
        f"cannot see {own}. Use a URI such as s3://bucket/folder, or a volume that every node mounts.\n"
    )
    assert not any(name.endswith(".yaml") for _, _, names in os.walk(tmp_path) for name in names)


def test_a_worker_larger_than_any_node_is_refused(nodes, tmp_path):
    status, said = nodes.run("run", tiny_config("office"), tmp_path, "compute.cpus_per_worker=2")
    assert status == 2
    assert "1 worker(s) with 2 CPU(s) each do not fit in the 2 CPU(s) and 0 GPU(s) on 2 node(s)" in said
