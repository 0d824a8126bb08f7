"""The manifests against KubeRay's schemas, and against rules that only its operator or a running pod would apply."""

import re
import shlex
import shutil
import subprocess
import sys
from functools import cache

import jsonschema
import pytest
import yaml
from ray.serve.schema import ServeDeploySchema
from tests.k8s import manifests
from tests.k8s.manifests import FOLDERS, RAY_FOLDERS, ROOT, cluster_spec, container, ray_object, render

from csiray.config import load_config
from csiray.plugins import load_object
from csiray.serving.settings import Settings

each_ray_object = pytest.mark.parametrize("folder", RAY_FOLDERS)
UNITS = {"": 1, "m": 1e-3, "Mi": 2**20, "Gi": 2**30}


def amount(quantity):
    number, unit = re.fullmatch(r"(\d+)(\D*)", quantity).groups()
    return int(number) * UNITS[unit]


def closed(schema):
    """An API server knows no field that a definition leaves out, whereas JSON Schema allows any."""
    if "properties" in schema:
        fields = {name: closed(field) for name, field in schema["properties"].items()}
        return schema | {"properties": fields, "additionalProperties": False}
    return schema | {key: closed(schema[key]) for key in ("items", "additionalProperties") if key in schema}


@cache
def validator(kind):
    definition = yaml.load(manifests.definition_file(kind).read_text(), yaml.CSafeLoader)
    (version,) = (version for version in definition["spec"]["versions"] if version["name"] == "v1")
    return jsonschema.Draft4Validator(closed(version["schema"]["openAPIV3Schema"]))


def faults(item):
    return [error.message for error in validator(item["kind"]).iter_errors(item)]


def test_every_folder_is_checked():
    assert {path.parent.name for path in ROOT.glob("k8s/*/kustomization.yaml")} == {*FOLDERS, "settings"}


@each_ray_object
def test_it_fits_kuberays_schema_and_a_typo_does_not(folder):
    assert faults(ray_object(folder)) == []
    assert faults(manifests.with_typo(ray_object(folder))) == [
        "Additional properties are not allowed ('limit' was unexpected)"
    ]


@each_ray_object
def test_the_operator_would_accept_the_cluster(folder):
    spec = cluster_spec(ray_object(folder))
    assert f"\nray=={spec['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    assert spec["authOptions"] == {"mode": "token"}
    assert spec["enableInTreeAutoscaling"]
    assert all(0 <= group["minReplicas"] < group["maxReplicas"] for group in spec["workerGroupSpecs"])
    ports = {port["name"]: port["containerPort"] for port in container(spec["headGroupSpec"]["template"])["ports"]}
    assert ports == {"gcs-server": 6379, "dashboard": 8265} | ({"serve": 8000} if folder == "service" else {})


@each_ray_object
def test_pods_have_limits_probes_and_their_volumes(folder):
    item = ray_object(folder)
    for template in manifests.pod_templates(item):
        requests, limits = (container(template)["resources"][side] for side in ("requests", "limits"))
        assert {"cpu", "memory"} <= limits.keys()
        assert all(amount(requests[name]) <= amount(limit) for name, limit in limits.items())
        assert ("nvidia.com/gpu" in limits) == container(template)["image"].endswith("-cu130")
        volumes = {volume["name"]: volume["emptyDir"] for volume in template["spec"]["volumes"]}
        mounted = {mount["mountPath"]: volumes[mount["name"]] for mount in container(template)["volumeMounts"]}
        assert "/tmp" in mounted
        if template in manifests.node_templates(item):
            assert mounted["/dev/shm"] == {"medium": "Memory"}
            assert all("httpGet" in container(template)[probe] for probe in ("readinessProbe", "livenessProbe"))


@each_ray_object
def test_nodes_use_only_the_secrets_that_the_manual_creates(folder):
    manual = (ROOT / "docs/clusters.md").read_text().replace("\\\n", "")
    created = {
        name: re.findall(r"--from-literal=(\w+)=", options)
        for name, options in re.findall(r"create secret generic (\S+)(.*)", manual)
    }
    assert not any(item["kind"] == "Secret" for item in render(folder))
    for template in manifests.node_templates(ray_object(folder)):
        (storage,) = container(template)["envFrom"]
        assert "AWS_SECRET_ACCESS_KEY" in created[storage["secretRef"]["name"]]
        taken = {
            entry["name"]: entry["valueFrom"] for entry in container(template).get("env", []) if "valueFrom" in entry
        }
        assert list(taken) == (["CSIRAY_API_KEY"] if folder == "service" else [])
        assert all(
            source["secretKeyRef"]["key"] in created[source["secretKeyRef"]["name"]] for source in taken.values()
        )


def test_one_file_sets_the_namespace_the_images_and_the_storage(tmp_path):
    root = shutil.copytree(ROOT / "k8s", tmp_path / "k8s")
    file = root / "settings/kustomization.yaml"
    settings = yaml.safe_load(file.read_text())
    settings |= {"namespace": "lab", "commonAnnotations": {"csiray/runs": "gs://other/place"}}
    settings["images"] = [image | {"newName": "elsewhere/image"} for image in settings["images"]]
    file.write_text(yaml.safe_dump(settings))

    for item in (item for folder in FOLDERS for item in render(folder, root)):
        assert item["metadata"]["name" if item["kind"] == "Namespace" else "namespace"] == "lab"
    for folder in RAY_FOLDERS:
        templates = manifests.pod_templates(ray_object(folder, root))
        assert all(container(template)["image"].startswith("elsewhere/image:") for template in templates)
        if folder != "service":
            assert manifests.plain_variables(templates[0]) == {"CSIRAY_RUNS": "gs://other/place"}
    (served,) = yaml.safe_load(ray_object("service", root)["spec"]["serveConfigV2"])["applications"]
    assert served["args"]["bundle"] == "gs://other/place/factory_quick/best"


def is_let_in(source, target, port):
    """NetworkPolicy's rules. `source` is the labels of a namespace and of a pod; `target` those of one of our pods."""

    def matches(selector, labels):
        return selector.get("matchLabels", {}).items() <= labels.items()

    home = {"matchLabels": {"kubernetes.io/metadata.name": "csiray"}}
    policies = [item["spec"] for item in render("namespace") if item["kind"] == "NetworkPolicy"]
    applying = [policy for policy in policies if matches(policy["podSelector"], target)]
    return not applying or any(
        matches(peer.get("namespaceSelector", home), source[0]) and matches(peer.get("podSelector", {}), source[1])
        for policy in applying
        for rule in policy.get("ingress", [])
        if {"port": port} in rule.get("ports", [{"port": port}])
        for peer in rule["from"]
    )


def test_the_policies_open_only_what_is_needed():
    def namespace(name):
        return {"kubernetes.io/metadata.name": name}

    nodes = {}
    for folder in ("sweep", "service"):
        head, *_, worker = (template["metadata"]["labels"] for template in manifests.node_templates(ray_object(folder)))
        nodes[f"{folder} head"] = head | {"ray.io/node-type": "head"}
        nodes[f"{folder} worker"] = worker | {"ray.io/node-type": "worker"}
    submitter = ray_object("sweep")["spec"]["submitterPodTemplate"]["metadata"]["labels"]
    operator = {"app.kubernetes.io/name": "kuberay-operator"}

    def reach(*source):
        ports = (6379, 8000, 8265, 8404, 10001, 30000, 52365)
        return {(name, port) for name, labels in nodes.items() for port in ports if is_let_in(source, labels, port)}

    dashboards = {("sweep head", 8265), ("service head", 8265)}
    assert reach(namespace("kuberay"), operator) == reach(namespace("csiray"), submitter) == dashboards
    assert reach({"csiray/client": "true"}, {}) == {("service head", 8000), ("service worker", 8000)}
    assert reach(namespace("csiray"), {}) == reach(namespace("other"), operator | nodes["sweep head"]) == set()
    for name, labels in nodes.items():
        peers = {other for other in nodes if other.split()[0] == name.split()[0]}
        assert {other for other, _ in reach(namespace("csiray"), labels)} == peers
        assert {(other, 30000) for other in peers} <= reach(namespace("csiray"), labels)


def test_the_serve_config_builds_an_application_that_its_workers_can_hold(office_run, monkeypatch):
    service = ray_object("service")
    (served,) = ServeDeploySchema.model_validate(yaml.safe_load(service["spec"]["serveConfigV2"])).applications
    replicas = Settings.parse(served.args, "serve").replicas
    (group,) = cluster_spec(service)["workerGroupSpecs"]
    per_pod = int(group["rayStartParams"]["num-cpus"]) // replicas.cpus
    assert group["minReplicas"] * per_pod >= replicas.min
    assert group["maxReplicas"] * per_pod >= 2 * replicas.max
    built = load_object(served.import_path, "application")(served.args | {"bundle": office_run.folder})
    assert built._bound_deployment.ray_actor_options["num_cpus"] == replicas.cpus


@pytest.mark.parametrize("folder", ["sweep", "evaluate"])
def test_an_entry_point_loads_and_its_cluster_can_grow_to_what_it_asks(folder):
    job = ray_object(folder)
    python, script, config, *overrides = words = job["spec"]["entrypoint"].split()
    assert (python, shlex.join(words)) == ("python", job["spec"]["entrypoint"])
    listed = subprocess.run([sys.executable, script, config, *overrides, "--dry-run"], cwd=ROOT, capture_output=True)
    assert listed.returncode == 0, listed.stderr
    assert b"crossl_sma" in listed.stdout

    loaded = load_config(config, overrides)
    assert len(loaded.seeds) > 1
    gpus = sum(
        group["maxReplicas"] * amount(container(group["template"])["resources"]["limits"].get("nvidia.com/gpu", "0"))
        for group in cluster_spec(job)["workerGroupSpecs"]
    )
    assert 0 < loaded.compute.workers * loaded.compute.gpus_per_worker <= gpus


def test_the_image_has_its_files_and_the_pods_user():
    dockerfile = (ROOT / "k8s/Dockerfile").read_text()
    copied = {name for line in re.findall(r"^COPY (.*) \S+$", dockerfile, re.MULTILINE) for name in line.split()}
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert all((ROOT / name).exists() for name in copied)
    for template in (template for folder in RAY_FOLDERS for template in manifests.pod_templates(ray_object(folder))):
        assert "\nUSER {runAsUser}:{runAsGroup}\n".format(**template["spec"]["securityContext"]) in dockerfile
