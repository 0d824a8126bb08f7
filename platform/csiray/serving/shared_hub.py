"""The hub as one Ray actor that every replica of a model finds by name.

It outlives replicas and rollouts, so a site's windows do too. It ends itself once no replica calls.
"""

import asyncio
import time
from functools import partial
from typing import Any

import ray
from ray.exceptions import RayActorError, RayTaskError

from csiray import __version__, storage
from csiray.datasets.specs import InputSpec
from csiray.serving.hub import HubCall, local_hub
from csiray.serving.settings import Settings

_ORPHANED_S = 60


class _HubActor:
    async def __init__(self, inputs: InputSpec, settings: Settings) -> None:  # type: ignore[misc]
        self._hub, self._called_s = local_hub(inputs, settings), time.monotonic()
        self._watchdog = asyncio.create_task(self._end_when_orphaned(ray.get_runtime_context().current_actor))

    async def call(self, method: str, *arguments: Any) -> Any:
        self._called_s = time.monotonic()
        return await self._hub(method, *arguments)

    async def _end_when_orphaned(self, own: Any) -> None:
        while time.monotonic() - self._called_s < _ORPHANED_S:
            await asyncio.sleep(_ORPHANED_S / 4)
        ray.kill(own)


def shared_hub(application: str, inputs: InputSpec, settings: Settings) -> HubCall:
    key = storage.key_of(__version__, inputs.plain(), settings.patience_s, settings.limits.sites)
    options = {"name": f"hub-{application}-{key}", "namespace": "csiray", "get_if_exists": True, "lifetime": "detached"}
    actor_class: Any = ray.remote(_HubActor)
    find = partial(actor_class.options(**options, num_cpus=0, enable_task_events=False).remote, inputs, settings)
    actor = find()

    async def call(method: str, *arguments: Any) -> Any:
        nonlocal actor
        try:
            return await actor.call.remote(method, *arguments)
        except RayTaskError as error:
            raise error.cause from None
        except RayActorError as error:
            actor = await asyncio.to_thread(find)
            raise ConnectionError("The hub of streams and metrics is starting again. Try again.") from error

    return call
