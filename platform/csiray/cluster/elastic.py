"""A Ray Train group that takes the workers for which there is room, and grows when there is more."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import ray
from ray._private.state import available_resources_per_node
from ray.train.v2._internal.execution.scaling_policy import ElasticScalingPolicy
from ray.train.v2.api import data_parallel_trainer


class _FreeResources(ElasticScalingPolicy):
    """Ray's policy counts reservations. Those ignore what Serve or another job's tasks hold, learn of a lost node
    20 s late, and stay with a killed driver for 3 minutes, during which its rerun would get no worker."""

    _held: Sequence[str] = ()
    """The node of each of the group's workers. A group that has failed keeps them until the next one is decided on."""

    def make_decision_for_running_worker_group(self, worker_group_state: Any, worker_group_status: Any) -> Any:
        self._held = [worker.metadata.node_id for worker in worker_group_state.workers]
        return super().make_decision_for_running_worker_group(worker_group_state, worker_group_status)

    def before_controller_execute_resize_decision(self, resize_decision: Any) -> None:
        self._held = ()

    def _get_reserved_resources(self) -> Any:
        return available_resources_per_node()

    def _count_possible_workers(self, reserved_resources: Any) -> int:
        alive = {node["NodeID"] for node in ray.nodes() if node["Alive"]}
        room = sum(node in alive for node in self._held) + super()._count_possible_workers(reserved_resources)
        # With no room, one worker waits in Ray's queue. That also frees a group that failed before it was first seen.
        return min(max(room, 1), self.scaling_config.max_workers)


def sized_by_free_resources() -> AbstractContextManager[Any]:
    """For the time of `trainer.fit()`, which has no argument for a policy."""
    default = data_parallel_trainer.create_scaling_policy

    def create(scaling: Any) -> Any:
        return (_FreeResources if scaling.elasticity_enabled else default)(scaling)

    return mock.patch.object(data_parallel_trainer, "create_scaling_policy", create)
