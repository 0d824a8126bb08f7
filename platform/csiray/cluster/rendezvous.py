"""How Ray Train's workers find each other."""

import os
import tempfile
import uuid
from dataclasses import dataclass
from typing import Any

import ray
from ray.train.torch import config

# A worker may wait for the others through the whole of their fits. Ray notices a dead one by itself.
_COLLECTIVE_TIMEOUT_S = 7 * 24 * 3600


class _FileBackend(config._TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        backend = "nccl" if worker_group.get_resources_per_worker().get("GPU") else "gloo"
        # A new file for each start, since one from before a restart would hold the addresses of dead workers.
        url = "file://" + os.path.join(tempfile.gettempdir(), f"csiray-{uuid.uuid4().hex}")
        size, join = len(worker_group), config._setup_torch_process_group
        worker_group.execute(config._set_torch_distributed_env_vars)
        ray.get(
            [
                worker_group.execute_single_async(rank, join, backend, rank, size, url, backend_config.timeout_s)
                for rank in range(size)
            ]
        )


@dataclass
class _FileConfig(config.TorchConfig):
    @property
    def backend_cls(self) -> type[_FileBackend]:
        return _FileBackend


def torch_config(*, one_machine: bool) -> config.TorchConfig:
    """On one machine they meet in a file. PyTorch's TCP store listens on every interface and makes DNS look-ups."""
    return (_FileConfig if one_machine else config.TorchConfig)(timeout_s=_COLLECTIVE_TIMEOUT_S)
