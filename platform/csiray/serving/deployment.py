"""The app as a Ray Serve application."""

import asyncio.base_events
import socket
from typing import Any

import numpy as np
import ray
import torch
from ray import serve
from ray.serve.context import _get_global_client
from starlette.types import ASGIApp

from csiray.bundle import Predictor
from csiray.errors import InputError
from csiray.serving.app import build_app
from csiray.serving.settings import Settings, key_digest, require_key
from csiray.serving.shared_hub import shared_hub

# Room above the app's own limits, in which it can still answer 429 with a cause.
_REFUSING = 64


def application(args: dict[str, Any]) -> serve.Application:
    """From the fields of `Settings`. A bundle that cannot predict fails here, before any replica is replaced."""
    settings, digest = Settings.parse(args, "serve"), key_digest()
    load_warm(settings.bundle)
    replicas, limits = settings.replicas, settings.limits
    deployment = serve.deployment(
        _Model,
        name="model",
        ray_actor_options={"num_cpus": replicas.cpus},
        autoscaling_config={
            "min_replicas": replicas.min,
            "max_replicas": replicas.max,
            "target_ongoing_requests": replicas.target_requests,
            "upscale_delay_s": replicas.up_after_s,
            "downscale_delay_s": replicas.down_after_s,
            "metrics_interval_s": 1,
            "look_back_period_s": 5,
        },
        max_ongoing_requests=limits.queue + limits.streams + _REFUSING,
        max_queued_requests=limits.queue,
        max_surge_percent=100,
        max_constructor_retry_count=3,
        health_check_period_s=1,
        graceful_shutdown_timeout_s=10,
        graceful_shutdown_wait_loop_s=0.5,
        logging_config={"enable_access_log": False},
    )
    return deployment.bind(settings, digest)


def load_warm(bundle: str) -> Predictor:
    """The first prediction compiles code, which no caller should wait for."""
    predictor = Predictor(bundle)
    shape = (1, len(predictor.stations))
    if not np.isfinite(
        predictor.predict_arrays(np.ones((*shape, *predictor.inputs.shape)), np.ones(shape, bool))
    ).all():
        raise InputError(f"{bundle}: its predictions are not finite numbers. Train it again.")
    return predictor


def listening_on() -> tuple[str, int]:
    """Serve's own address, which a config or an earlier `serve start` may have set."""
    client: Any = _get_global_client()
    options: Any = ray.get(client._controller.get_http_config.remote())
    return options.host, options.port


def _send_at_once(connection: socket.socket) -> None:
    """asyncio skips this on sockets made as Serve makes its own, and each answer's body then waits 40 ms."""
    if connection.family in (socket.AF_INET, socket.AF_INET6) and connection.type == socket.SOCK_STREAM:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


@serve.ingress()
class _Model:
    def __init__(self, settings: Settings, digest: bytes | None) -> None:
        require_key(listening_on()[0], digest)
        asyncio.base_events._set_nodelay = _send_at_once  # type: ignore[attr-defined]
        torch.set_num_threads(max(1, int(settings.replicas.cpus)))
        predictor = load_warm(settings.bundle)
        hub = shared_hub(serve.get_replica_context().app_name, predictor.inputs, settings)
        self._app = build_app(predictor, settings, digest, hub)

    def __serve_build_asgi_app__(self) -> ASGIApp:
        return self._app
