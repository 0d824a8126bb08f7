"""Refusing, at the start, a path that only some of a cluster's nodes can see."""

from collections.abc import Mapping

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from csiray import storage
from csiray.errors import InputError


def require_shared(paths: Mapping[str, str | None]) -> None:
    """`paths` are by the setting that names them. Each that the driver sees, every node that is up must see."""
    local = {name: path for name, path in paths.items() if path and not storage.is_uri(path) and storage.exists(path)}
    here = ray.get_runtime_context().get_node_id()
    others = [node for node in ray.nodes() if node["Alive"] and node["NodeID"] != here]
    exists = ray.remote(num_cpus=0)(storage.exists)
    answers = {
        (name, node["NodeManagerHostname"], node["NodeID"]): exists.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote(path)
        for name, path in local.items()
        for node in others
    }
    for (name, host, _), answer in answers.items():
        if not ray.get(answer):
            raise InputError(
                f"{name}: the node {host} cannot see {local[name]}. "
                "Use a URI such as s3://bucket/folder, or a volume that every node mounts."
            )
