"""A cluster that loses its last worker node, as one on spot machines can."""

import os
import signal
from contextlib import suppress

import pytest
from tests.cluster.nodes import PATIENCE_S, head_node, wait_until
from tests.local import tiny_config
from tests.servers import plain_ray

from csiray.runs.folder import Run

pytestmark = [pytest.mark.ray, plain_ray]


def test_training_says_that_it_waits_and_goes_on_with_a_new_node(all_faults, tmp_path):
    config = tiny_config("office", methods=[{"name": "tests.cluster.gates:METHOD", "params": {"head.kind": "mlp"}}])
    with head_node(tmp_path, num_cpus=0) as nodes:
        nodes.add_node()
        (tmp_path / "train.armed").touch()
        driver = nodes.start("evaluate", config, tmp_path / "run", "evaluation.max_subsets=1")
        wait_until((held := tmp_path / "train.held").exists, driver)
        nodes.lose_node()
        with suppress(ProcessLookupError):
            os.kill(int(held.read_text()), signal.SIGKILL)
        wait_until(lambda: "no node with 1 CPU(s) is up" in driver.log.read_text(), driver)
        nodes.add_node()
        assert driver.wait(PATIENCE_S) == 0, driver.log.read_text()
    assert len(Run(tmp_path / "run").manifest.cells) == 1
    assert (tmp_path / "epochs-0").read_text().split().count("1") == 1
