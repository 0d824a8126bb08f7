"""The objects in `k8s/`, as Kustomize renders them."""

import os
import subprocess
from functools import cache
from pathlib import Path

import yaml
from tests.servers import missing, program

ROOT = Path(__file__).parents[2]
FOLDERS = ["namespace", "cluster", "sweep", "evaluate", "service"]
RAY_FOLDERS = FOLDERS[1:]
_CLUSTER_FIELD = {"RayJob": "rayClusterSpec", "RayService": "rayClusterConfig"}


@cache
def _kustomize(folder):
    return subprocess.check_output([program("kubectl", "kubernetes-client"), "kustomize", folder], text=True)


def render(name, root=ROOT / "k8s"):
    return list(yaml.safe_load_all(_kustomize(root / name)))


def ray_object(name, root=ROOT / "k8s"):
    (found,) = (item for item in render(name, root) if item["apiVersion"] == "ray.io/v1")
    return found


def cluster_spec(item):
    return item["spec"][_CLUSTER_FIELD[item["kind"]]] if item["kind"] in _CLUSTER_FIELD else item["spec"]


def node_templates(item):
    """The head's, and then each worker group's."""
    spec = cluster_spec(item)
    return [group["template"] for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"])]


def pod_templates(item):
    return node_templates(item) + ([item["spec"]["submitterPodTemplate"]] if item["kind"] == "RayJob" else [])


def container(template):
    (only,) = template["spec"]["containers"]
    return only


def plain_variables(template):
    return {entry["name"]: entry["value"] for entry in container(template).get("env", []) if "value" in entry}


def with_typo(item):
    """Deep in a pod, where a lenient check would drop the field without a word."""
    worker = container(node_templates(item)[-1])
    worker["resources"]["limit"] = worker["resources"].pop("limits")
    return item


def definition_file(kind):
    if "KUBERAY_CRDS" not in os.environ:
        missing("KUBERAY_CRDS does not name KubeRay's ray-operator/config/crd/bases")
    return Path(os.environ["KUBERAY_CRDS"], f"ray.io_{kind.lower()}s.yaml")
