"""What a cluster has now, what its autoscaler would add, and saying so while a run waits for either."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import ray

from csiray.errors import InputError
from csiray.progress import say

Bundle = Mapping[str, float]

_VERDICT_WAIT_S = 60
_POLL_S = 0.5
_WATCH_INTERVAL_S = 10


def bundle(cpus: float, gpus: float) -> dict[str, float]:
    return {"CPU": cpus} | ({"GPU": gpus} if gpus else {})


def in_words(amounts: Bundle) -> str:
    return " and ".join(f"{amounts[kind]:g} {kind}(s)" for kind in ("CPU", "GPU") if kind in amounts)


def nodes_up() -> list[Bundle]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def room(nodes: Sequence[Bundle], wanted: Bundle) -> int:
    """How many of `wanted` fit. One cannot span nodes, nor can a share of a GPU span two."""

    def fitting(has: float, each: float) -> int:
        return int(has) * int(1 / each) if each < 1 else int(has / each)

    return sum(min(fitting(node.get(kind, 0), each) for kind, each in wanted.items()) for node in nodes)


def can_grow_to(bundles: Sequence[Bundle]) -> bool:
    """Ask the autoscaler, which alone knows its limits. It starts the nodes at once if it can.

    Its answer about a request for resources does not depend on what other jobs hold, as that about a task would.
    """
    from ray.autoscaler.sdk import request_resources
    from ray.autoscaler.v2.utils import is_autoscaler_v2

    if not is_autoscaler_v2():
        return False
    try:
        request_resources(bundles=[dict(each) for each in bundles])
        asked = _status().cluster_resource_state.cluster_resource_state_version
        deadline = time.monotonic() + _VERDICT_WAIT_S
        while (verdict := _status().autoscaling_state).last_seen_cluster_resource_state_version <= asked:
            if time.monotonic() > deadline:
                raise InputError(
                    f"compute: the cluster is too small, and its autoscaler gave no answer in {_VERDICT_WAIT_S} s. "
                    "See `ray status`, or ask for less."
                )
            time.sleep(_POLL_S)
        return not verdict.infeasible_cluster_resource_constraints
    finally:
        request_resources(bundles=[])


@contextmanager
def waits_announced(worker: Bundle) -> Iterator[None]:
    """Ray queues what it cannot place for as long as that takes, and says nothing."""
    ended = threading.Event()

    def watch() -> None:
        seen = said = ""
        while not ended.wait(_WATCH_INTERVAL_S):
            earlier, seen = seen, _lack(worker)
            if seen == earlier != said:
                said = seen
                say(f"Waiting for the cluster: {seen}. `ray status` shows more." if seen else "The wait is over.")

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join(_WATCH_INTERVAL_S)


def _lack(worker: Bundle) -> str:
    if not room(nodes_up(), worker):
        return f"no node with {in_words(worker)} is up"
    state = _status().cluster_resource_state
    if state.pending_resource_requests or state.pending_gang_resource_requests:
        return "some work has no free CPU or GPU to run on"
    return ""


def _status() -> Any:
    from ray.autoscaler.v2.sdk import GetClusterStatusReply
    from ray.experimental.internal_kv import internal_kv_get_gcs_client

    return GetClusterStatusReply.FromString(internal_kv_get_gcs_client().get_cluster_status())
