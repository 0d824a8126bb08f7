"""Refusing, at the start, a path that only some of a cluster's nodes can see."""

from collections.abc import Sequence
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import csiray
from csiray import storage
from csiray.cluster import capacity
from csiray.cluster.resources import Resources
from csiray.errors import InputError

_NODE = "ray.io/node-id"
_BRING_CSIRAY = "Install this version on every node, or submit a job with --working-dir."


def require_shared(paths: Sequence[tuple[str, str, str]], resources: Resources) -> None:
    """Each of `paths` is a setting, its value, and a path there that the driver sees and every node must see.

    If the cluster has yet to grow, this waits for one new node.
    """
    here = ray.get_runtime_context().get_node_id()
    others = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["NodeID"] != here]
    places: list[dict[str, Any]] = [
        {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=False)} for node in others
    ]
    if not others and capacity.room(capacity.nodes_up(), resources.worker) < resources.workers:
        places = [{"num_cpus": resources.cpus, "num_gpus": resources.gpus, "label_selector": {_NODE: f"!{here}"}}]
    look = ray.remote(_first_unseen)
    for answer in [look.options(**place).remote(paths, csiray.__version__) for place in places]:
        try:
            message = ray.get(answer)
        except ray.exceptions.RayTaskError as error:
            message = f"A node cannot run csiray ({str(error).strip().splitlines()[-1]}). {_BRING_CSIRAY}"
        except ray.exceptions.TaskUnschedulableError:
            continue  # The node has just left.
        if message:
            raise InputError(message)


def _first_unseen(paths: Sequence[tuple[str, str, str]], version: str) -> str | None:
    if csiray.__version__ != version:
        return f"A node has csiray {csiray.__version__}, and the driver {version}. {_BRING_CSIRAY}"
    for name, value, sign in paths:
        try:
            if storage.exists(sign):
                continue
            cause = ""
        except (InputError, OSError) as error:
            cause = f" ({error})"
        remedy = "Use a URI such as s3://bucket/folder, or a volume that every node mounts."
        if storage.is_uri(value):
            remedy = "Give every node the store's address and credentials."
        return f"{name}: the node at {ray.util.get_node_ip_address()} cannot see {value}{cause}. {remedy}"
    return None
