"""Refusing, at the start, a path that only some of a cluster's nodes can see."""

from collections.abc import Sequence
from typing import Any

import ray

from csiray import storage
from csiray.cluster import capacity
from csiray.cluster.resources import Resources
from csiray.errors import InputError

_NODE = "ray.io/node-id"


def require_shared(paths: Sequence[tuple[str, str, str]], resources: Resources) -> None:
    """Each of `paths` is a setting, its value, and a path there that the driver sees and every node must see.

    If the cluster has yet to grow, this waits for one new node.
    """
    here = ray.get_runtime_context().get_node_id()
    others = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["NodeID"] != here]
    places: list[dict[str, Any]] = [{"num_cpus": 0, "label_selector": {_NODE: node}} for node in others]
    if not others and capacity.room(capacity.nodes_up(), resources.worker) < resources.workers:
        places = [{"num_cpus": resources.cpus, "num_gpus": resources.gpus, "label_selector": {_NODE: f"!{here}"}}]
    look = ray.remote(_first_unseen)
    for message in ray.get([look.options(**place).remote(paths) for place in places]):
        if message:
            raise InputError(message)


def _first_unseen(paths: Sequence[tuple[str, str, str]]) -> str | None:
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
