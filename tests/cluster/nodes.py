"""A Ray cluster of several nodes on this machine, and `csiray` commands that drive it."""

import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_S = 600


class Nodes:
    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.drivers = cluster, folder, []
        self.other = None

    def add_node(self):
        self.other = self.cluster.add_node(num_cpus=1)

    def lose_node(self):
        self.cluster.remove_node(self.other, allow_graceful=False)
        self.other = None

    def start(self, stage, config, out, *overrides, cwd=ROOT):
        """A driver, whose `log` is the file of its output."""
        name = self.folder / f"driver-{len(self.drivers)}"
        name.with_suffix(".yaml").write_text(yaml.safe_dump(config))
        command = [sys.executable, "-m", "tests.cluster.gates", stage, name.with_suffix(".yaml"), *overrides]
        command += ["--out", out, "--address", self.cluster.address]
        with name.open("w") as output:
            driver = subprocess.Popen(command, cwd=cwd, stdout=output, stderr=output)
        driver.log = name
        self.drivers.append(driver)
        return driver

    def end_drivers(self):
        for driver in self.drivers:
            driver.kill()
            driver.wait()

    def run(self, *arguments, **options):
        """The exit status and the output."""
        driver = self.start(*arguments, **options)
        return driver.wait(PATIENCE_S), driver.log.read_text()


@contextmanager
def two_nodes(folder):
    """With a CPU each."""
    with head_node(folder, num_cpus=1) as nodes:
        nodes.add_node()
        yield nodes


@contextmanager
def head_node(folder, **options):
    from ray.cluster_utils import Cluster

    # The path of a socket below pytest's folders would be too long.
    sessions = tempfile.mkdtemp(prefix="ray")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT), prepend=":")
        settings = {"GATES": folder, "RAY_TMPDIR": sessions, "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        settings |= {"RAY_health_check_period_ms": 1000, "RAY_health_check_initial_delay_ms": 1000}
        for name, value in settings.items():
            patch.setenv(name, str(value))
        cluster, nodes = Cluster(shutdown_at_exit=False), None
        try:
            with pytest.MonkeyPatch.context() as head:
                head.setenv("GATES_ON_HEAD", "1")
                cluster.add_node(include_dashboard=False, **options)
            yield (nodes := Nodes(cluster, folder))
        finally:
            if nodes:
                nodes.end_drivers()
            # An autoscaler's nodes are children of its process, and unknown to `cluster`.
            monitors = cluster.head_node.all_processes["monitor"] if cluster.head_node else []
            added = [child for own in monitors for child in psutil.Process(own.process.pid).children(recursive=True)]
            cluster.shutdown()
            for process in added:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            shutil.rmtree(sessions, ignore_errors=True)


def wait_until(condition, driver):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert driver.poll() is None, driver.log.read_text()
        assert time.monotonic() < deadline, driver.log.read_text()
        time.sleep(0.2)
