"""Faults in the middle of each stage, on two real nodes. `--all-faults` injects every fault in every stage."""

import os
import signal
import subprocess
import uuid
from contextlib import suppress

import pytest
from tests.cluster.gates import HELD_EPOCH
from tests.cluster.nodes import PATIENCE_S, two_nodes, wait_until
from tests.local import run_locally, tiny_config
from tests.servers import missing, plain_ray

import csiray
from csiray import storage
from csiray.runs.folder import Run
from csiray.simulate import simulate

pytestmark = [pytest.mark.ray, plain_ray]

STAGES = ("prepare", "sweep", "train")
FAULTS = ("killed_worker", "lost_node", "killed_driver", "full_disk", "storage_outage", "second_driver")
EACH_ONCE = [("storage_outage", "killed_worker", "lost_node"), ("second_driver", "full_disk", "killed_driver")]
RECEIPTS = {"prepare": "/shards/", "sweep": "/studies/", "train": "/fits/"}


def pytest_generate_tests(metafunc):
    every = [(fault,) * len(STAGES) for fault in FAULTS]
    metafunc.parametrize("faults", every if metafunc.config.getoption("all_faults") else EACH_ONCE, ids="-".join)


def config_for(root):
    # A sweep's first four trials are never pruned, nor guided by the others, so their order changes nothing.
    method = {"name": "tests.cluster.gates:METHOD", "params": {"head.kind": "mlp", "train.min_steps": 0}}
    return tiny_config(
        "office", root, methods=[method], seeds=[0, 1, 2], sweep={"trials": 4}, evaluation={"max_subsets": 2}
    )


@pytest.fixture(scope="module")
def nodes(seaweed, tmp_path_factory):
    with two_nodes(tmp_path_factory.mktemp("nodes")) as nodes:
        yield nodes


@pytest.fixture(scope="module")
def captures(seaweed, tmp_path_factory):
    """The same captures on disk and in the store."""
    local = str(tmp_path_factory.mktemp("captures"))
    simulate("office", local, seconds=60)
    for name in storage.walk(local):
        storage.write_bytes(seaweed.uri(f"captures/{name}"), storage.read_bytes(storage.join(local, name)))
    return local, seaweed.uri("captures")


@pytest.fixture(scope="module")
def undisturbed(nodes, captures, tmp_path_factory):
    return run_locally(config_for(captures[0]), tmp_path_factory.mktemp("undisturbed"))


@pytest.fixture
def disk(faults, tmp_path):
    """A small disk of its own for the run that has it filled."""
    if "full_disk" not in faults:
        yield None
        return
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", tmp_path], capture_output=True).returncode:
        missing("only root can mount a small disk")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


class Ordeal:
    """One run. Each fault is a method, called while a worker is held in the middle of a stage."""

    def __init__(self, nodes, seaweed, disk, config, out):
        self.nodes, self.seaweed, self.disk, self.config, self.out = nodes, seaweed, disk, config, out
        self.driver = self.start()

    def start(self):
        return self.nodes.start("run", self.config, self.out, "compute.workers=2")

    def finished(self, stage):
        """When each finished piece of the stage was written."""
        files = storage.walk(self.out)
        return {name: files[name].mtime_ns for name in files if RECEIPTS[stage] in name and name.endswith(".json")}

    def killed_worker(self, stage, held):
        os.kill(int(held.read_text()), signal.SIGKILL)

    def lost_node(self, stage, held):
        self.nodes.lose_node()
        with suppress(ProcessLookupError):
            self.killed_worker(stage, held)
        if stage != STAGES[-1]:
            self.nodes.add_node()

    def killed_driver(self, stage, held):
        self.driver.kill()
        self.driver.wait()
        self.driver = self.start()

    def full_disk(self, stage, held):
        with suppress(OSError), (self.disk / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))
        held.unlink()
        assert self.driver.wait(PATIENCE_S) == 1, self.said()
        assert "Traceback" not in self.said()
        assert "cannot be written (No space left on device). Finished work is kept" in self.said().splitlines()[-1]
        (self.disk / "filler").unlink()
        self.driver = self.start()

    def storage_outage(self, stage, held):
        waits = self.said().count("for the storage")
        self.seaweed.stop()
        try:
            held.unlink()
            wait_until(lambda: self.said().count("for the storage") > waits, self.driver)
        finally:
            self.seaweed.start()

    def second_driver(self, stage, held):
        status, said = self.nodes.run("run", self.config, self.out, "seeds=[7]")
        assert status == 2
        assert f"process {self.driver.pid} on" in said.splitlines()[-1]
        assert "is writing this run" in said.splitlines()[-1]

    def said(self):
        return self.driver.log.read_text()


def test_the_finished_run_equals_an_undisturbed_one(faults, nodes, seaweed, disk, captures, undisturbed):
    nodes.end_drivers()
    if not nodes.other:
        nodes.add_node()
    for name in [*nodes.folder.glob("epochs-*"), *nodes.folder.glob("*.held")]:
        name.unlink()
    for stage in STAGES:
        (nodes.folder / f"{stage}.armed").touch()
    root, out = (captures[0], str(disk / "run")) if disk else (captures[1], seaweed.uri(uuid.uuid4().hex))
    ordeal, kept = Ordeal(nodes, seaweed, disk, config_for(root), out), {}
    for stage, fault in zip(STAGES, faults, strict=True):
        held = nodes.folder / f"{stage}.held"
        wait_until(lambda: held.exists() and ordeal.finished(stage), ordeal.driver)  # noqa: B023
        kept[stage] = ordeal.finished(stage)
        getattr(ordeal, fault)(stage, held)
        held.unlink(missing_ok=True)
    assert ordeal.driver.wait(PATIENCE_S) == 0, ordeal.said()

    run = Run(out)
    assert run.results == undisturbed.results
    assert run.predictions == undisturbed.predictions
    assert run.trials.drop_columns("seconds") == undisturbed.trials.drop_columns("seconds")
    assert csiray.load(run).bundle.weights == csiray.load(undisturbed).bundle.weights
    assert storage.exists(run.report)
    for stage in STAGES:
        assert kept[stage].items() <= ordeal.finished(stage).items(), "finished work is not done again"
    for epochs in nodes.folder.glob("epochs-*"):
        assert epochs.read_text().split().count("1") == 1, "a fit goes on from its checkpoint"
    assert len(undisturbed.record(undisturbed.manifest.cells[0].folder)["history"]) > HELD_EPOCH
