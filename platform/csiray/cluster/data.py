"""Ray Data: each read task makes whole shards, so frames are never shuffled or sent between workers."""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any
from unittest import mock

import pyarrow as pa
import ray
from ray.data import ExecutionResources
from ray.data._internal.cluster_autoscaler import RateBasedClusterAutoscaler
from ray.data.block import BlockMetadata
from ray.data.datasource import Datasource, ReadTask

from csiray.cluster.failures import RESTARTS, plain_errors
from csiray.errors import InputError
from csiray.progress import progress

_TASKS_PER_CPU = 8


class ShardSource(Datasource):
    """A row for each shard, with its result. The shards store their own samples."""

    def __init__(self, shards: Sequence[Callable[[], Any]]) -> None:
        super().__init__()
        self._shards = list(enumerate(shards))

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: Any = None, data_context: Any = None
    ) -> list[ReadTask]:
        groups = [self._shards[start::parallelism] for start in range(min(parallelism, len(self._shards)))]
        return [
            ReadTask(
                partial(_read, group), BlockMetadata(num_rows=None, size_bytes=None, exec_stats=None, input_files=None)
            )
            for group in groups
        ]


def run_shards(title: str, shards: Sequence[Callable[[], Any]]) -> list[Any]:
    """Run picklable tasks, and give their results in order."""
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = context.enable_operator_progress_bars = False
    context.print_on_execution_start = False
    tasks = min(len(shards), _TASKS_PER_CPU * max(int(ray.cluster_resources().get("CPU", 1)), 1))
    results: dict[int, Any] = {}
    with (
        ray.data.DataContext.current(context),
        mock.patch.object(RateBasedClusterAutoscaler, "get_total_resources", _whole_cluster),
        progress(title, len(shards)) as update,
        plain_errors(),
    ):
        # Ray Data would retry for ever a task that runs its worker out of memory.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            remote = {"max_retries": RESTARTS}
            dataset = ray.data.read_datasource(ShardSource(shards), override_num_blocks=tasks, ray_remote_args=remote)
        for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            for row in block.to_pylist():
                results[row["shard"]] = result = pickle.loads(row["result"])
                if isinstance(result, InputError | OSError):
                    raise result
            update(len(results), "")
    return [results[number] for number in range(len(shards))]


def _whole_cluster(_: object) -> ExecutionResources:
    """Ray Data would keep to what no other job has reserved, and a killed driver's reservation lasts for 3 minutes."""
    return ExecutionResources.from_resource_dict(ray.cluster_resources())


def _read(shards: list[tuple[int, Callable[[], Any]]]) -> Iterator[pa.Table]:
    results = []
    for _, shard in shards:
        try:
            results.append(shard())
        except (InputError, OSError) as error:
            results.append(error)  # Raised here, it would reach the user inside Ray's traceback.
            break
    numbers = [number for number, _ in shards[: len(results)]]
    yield pa.table({"shard": numbers, "result": list(map(pickle.dumps, results))})
