"""A job and then the endpoint, on two Ray nodes of this machine, with all data on a real S3 server.

The nodes have the variables of the pods in `k8s/`. The tests share them, and run in order.
"""

import json
import os
import secrets
import shutil
import site
import subprocess
import sysconfig
import tempfile
import venv
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
import yaml
from tests.k8s import manifests
from tests.k8s.manifests import ROOT
from tests.local import tiny_config
from tests.servers import free_ports, plain_ray, wait_for

import csiray
from csiray import storage
from csiray.runs.folder import Run
from csiray.simulate import simulate

pytestmark = [pytest.mark.ray, plain_ray]

KEY = secrets.token_hex(24)
RUNS = "s3://lab/runs"
NODES = """
import json, os, signal, sys
from ray.cluster_utils import Cluster

cluster = Cluster()
for options, variables in json.loads(sys.argv[1]):
    os.environ.update(variables)
    cluster.add_node(num_cpus=1, **options)
signal.pause()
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


class Cluster:
    """Its Python has csiray's dependencies, but not csiray until `install`."""

    def __init__(self, folder):
        self.folder, self.log = folder, folder / "nodes.log"
        self.gcs, dashboard, self.serve_port, *self.agents = free_ports(5)
        self.dashboard = f"http://127.0.0.1:{dashboard}"
        venv.create(folder / "python", symlinks=True)
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "python"}))
        # A folder that is added this way brings its packages, but not its editable installs.
        (self.packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
        self.environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
            "PATH": f"{folder}/python/bin:{os.environ['PATH']}",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": str(folder),
        }
        for name in ("cluster", "service"):
            self.environment |= manifests.plain_variables(manifests.node_templates(manifests.ray_object(name))[0])
        self.environment |= {"CSIRAY_RUNS": RUNS, "CSIRAY_API_KEY": KEY}

    def start(self):
        head = {
            "gcs_server_port": self.gcs,
            "include_dashboard": True,
            "dashboard_port": httpx.URL(self.dashboard).port,
        }
        nodes = [
            self._node(self.folder / name, role | {"dashboard_agent_listen_port": agent})
            for name, role, agent in zip(("ray", "worker"), (head, {}), self.agents, strict=True)
        ]
        with self.log.open("a") as log:
            command = ["python", "-c", NODES, json.dumps(nodes)]
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
        for agent in self.agents:
            self.wait_for_probe(f"http://127.0.0.1:{agent}", "cluster", "livenessProbe")

    def _node(self, folder, options):
        """Its options and variables. Pods have a network and a /tmp each, so these get their own ports and folders."""
        folder.mkdir()
        files = ("CONFIG_FILE_LOC", "SOCKET_PATH", "EXPORTER_SOCKET_PATH", "METRICS_SOCKET_PATH", "SERVER_STATE_FILE")
        ports = ("HAPROXY_METRICS_PORT", "HAPROXY_STATS_PORT", "FALLBACK_PROXY_HTTP_PORT")
        values = {f"HAPROXY_{name}": folder / str(number) for number, name in enumerate(files)}
        values |= {"HAPROXY_SERVER_STATE_BASE": folder} | dict(zip(ports, free_ports(3), strict=True))
        return options | {"temp_dir": str(folder)}, {f"RAY_SERVE_{name}": str(value) for name, value in values.items()}

    def stop(self):
        with suppress(psutil.NoSuchProcess):
            for process in psutil.Process(self.process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.kill()
        self.process.wait()

    def install(self):
        (self.packages / "csiray").symlink_to(ROOT / "platform/csiray")

    def python(self, *arguments, cwd=None):
        options = {"env": self.environment, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(["python", *arguments], cwd=cwd or self.folder, timeout=900, **options)

    def submit(self, checkout, *command):
        options = [f"--address={self.dashboard}", "--working-dir=."]
        return self.python("-m", "ray.scripts.scripts", "job", "submit", *options, "--", *command, cwd=checkout)

    def wait_for_probe(self, url, folder, probe):
        worker = manifests.container(manifests.node_templates(manifests.ray_object(folder))[1])
        self.wait_for_page(url + worker[probe]["httpGet"]["path"])

    def wait_for_page(self, url, **headers):
        def answers():
            with suppress(httpx.TransportError):
                return httpx.get(url, headers=headers).is_success

        wait_for(answers, self.process, self.log, seconds=240)


@pytest.fixture(scope="module")
def cluster(seaweed):
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{seaweed.port}")
        patch.setenv("AWS_REGION", "us-east-1")
        # A Unix socket's path must be short, which rules out pytest's folders.
        nodes = Cluster(Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True))))
        stack.callback(nodes.stop)
        nodes.start()
        yield nodes


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """As a user's is after some work."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("platform", "jobs", "configs"):
        shutil.copytree(ROOT / name, folder / name)
    for name in (".gitignore", ".rayignore"):
        shutil.copy(ROOT / name, folder)
    for name in (".venv", "runs", "data"):
        (folder / name).mkdir()
        (folder / name / "large").touch()
    (folder / "notes.py").write_text(CALLBACK)
    return folder


@pytest.fixture(scope="module")
def run(cluster, checkout):
    simulate("office", "s3://lab/captures", seconds=40)
    sweep = {"trials": 2, "callbacks": {"notes:Note": {"path": str(cluster.folder / "noted")}}}
    config = tiny_config("office", "s3://lab/captures", methods=["crossl_sma"], sweep=sweep, seeds=[1, 2])
    (checkout / "lab.yaml").write_text(yaml.safe_dump(config))
    assert "No module named 'csiray" in cluster.python("-c", "import csiray.job").stdout
    ended = cluster.submit(checkout, "python", "jobs/evaluate.py", "lab.yaml", "evaluation.max_subsets=2")
    assert ended.returncode == 0, ended.stdout[-6000:]
    return Run(f"{RUNS}/lab")


def test_a_job_brings_csiray_and_leaves_a_whole_run_in_the_bucket(cluster, run):
    assert run.manifest.provenance["cluster"]["workers"] == 2
    assert run.trials["state"].to_pylist() == ["complete"] * 2
    assert sorted((cluster.folder / "noted").read_text().split()) == ["0", "1"]
    assert {"report.html", "optuna.db", "best/bundle.json"} <= storage.walk(run.folder).keys()
    assert csiray.load(run).predict_captures("s3://lab/captures/csi.csv").num_rows > 200
    (upload,) = cluster.folder.glob("worker/session_2*/runtime_resources/working_dir_files/*/")
    assert {path.name for path in upload.iterdir() if path.is_dir()} - {"__pycache__"} == {
        "platform",
        "jobs",
        "configs",
    }


def test_a_job_that_would_lose_its_results_fails(cluster, checkout):
    ended = cluster.submit(checkout, "python", "jobs/sweep_factory.py", "--out", "runs/factory")
    assert ended.returncode == 1
    assert "runs/factory is inside the job's uploaded folder" in ended.stdout


def test_the_ray_service_config_serves_that_run_behind_the_key(cluster, run):
    cluster.install()
    config = yaml.safe_load(manifests.ray_object("service")["spec"]["serveConfigV2"])
    config["http_options"]["port"] = cluster.serve_port
    config["applications"][0]["args"]["bundle"] = storage.join(run.folder, "best")
    (cluster.folder / "serve.yaml").write_text(yaml.safe_dump(config))
    deploy = ["deploy", "serve.yaml", f"--address={cluster.dashboard}"]
    deployed = cluster.python("-c", "from ray.serve.scripts import cli; cli()", *deploy)
    assert deployed.returncode == 0, deployed.stdout
    url, key = f"http://127.0.0.1:{cluster.serve_port}", {"Authorization": f"Bearer {KEY}"}

    def replicas():
        token = {"Authorization": f"Bearer {cluster.environment['RAY_AUTH_TOKEN']}"}
        status = httpx.get(f"{cluster.dashboard}/api/serve/applications/", headers=token, timeout=60).json()
        application = status["applications"]["csiray"]
        assert application["status"] != "DEPLOY_FAILED", application["message"]
        return application["status"] == "RUNNING" and application["deployments"]["model"]["replicas"]

    assert len({replica["node_id"] for replica in wait_for(replicas, cluster.process, cluster.log, 240)}) == 2
    cluster.wait_for_probe(url, "service", "readinessProbe")
    cluster.wait_for_page(f"{url}/v1/model", **key)

    predictor, rng = csiray.load(run), np.random.default_rng(0)
    stations = {name: rng.uniform(0.5, 1.5, predictor.inputs.shape).tolist() for name in predictor.stations[1:]}
    answer = httpx.post(f"{url}/v1/predict", json={"stations": stations}, headers=key, timeout=60).json()
    expected = predictor.predict(stations)
    assert (answer["model"], answer["stations_used"]) == (expected["model"], list(stations))
    assert answer["prediction"] == pytest.approx(expected["prediction"], abs=1e-5)
    assert httpx.post(f"{url}/v1/predict", json={"stations": stations}).status_code == 401
    assert httpx.get(f"{cluster.dashboard}/api/jobs/").status_code == 401
