"""Ray's `TorchTrainer`, without the helper processes that a run has no use for."""

from typing import Any

from ray._private.worker import get_dashboard_url
from ray.train.torch import TorchTrainer
from ray.train.v2._internal.callbacks.datasets import DatasetsCallback
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback


class Trainer(TorchTrainer):
    def _create_default_callbacks(self) -> list[Any]:
        """Workers read their own samples. The cleaner asks the dashboard; with none it delays the end by 12 s."""
        unused = DatasetsCallback if get_dashboard_url() else DatasetsCallback | PlacementGroupCleanerCallback
        callbacks = super()._create_default_callbacks()  # type: ignore[misc]
        return [callback for callback in callbacks if not isinstance(callback, unused)]
