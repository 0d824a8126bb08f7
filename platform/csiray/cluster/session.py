"""Connecting to a Ray cluster, or starting an embedded Ray that stays on loopback and leaves nothing behind."""

import logging
import os
import secrets
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

from csiray.errors import InputError
from csiray.plugins import carried_modules

_EMBEDDED = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Binds to loopback, on Linux too.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "RAY_worker_niceness": "0",
    "GLOO_SOCKET_IFNAME": "lo" if psutil.LINUX else "lo0",
}
_QUIET_AND_QUICK = {
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # It would print a SIGTERM as a crash.
    "RAY_SCHEDULER_EVENTS": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.25",
    # A group that cannot be placed, because a node has just gone, is sized again after this time.
    "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "10",
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
}
_EXIT_WAIT_S = 3
_PACKAGE = str(Path(__file__).parents[1])


@contextmanager
def ray_session(address: str | None = None, environment: Mapping[str, str] = {}) -> Iterator[bool]:
    """Use the Ray that is connected, the cluster at `address` or `RAY_ADDRESS`, or else an embedded one.

    `environment` gives defaults for variables that Ray reads. Yields whether Ray is embedded.
    """
    address = address or os.environ.get("RAY_ADDRESS")
    if address and address.startswith("ray://"):
        raise InputError(f"{address}: Ray Client cannot drive Data, Tune or Train. Send a job with `ray job submit`.")
    embedded = address in (None, "", "local")
    defaults = {name: value for name, value in (_QUIET_AND_QUICK | dict(environment)).items() if name not in os.environ}
    with mock.patch.dict(os.environ, defaults | (_EMBEDDED if embedded else {})), ExitStack() as stack:
        import ray

        stack.enter_context(_quiet())
        if ray.is_initialized():
            yield False
            return
        options: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
        # A job that came with its own csiray hands it to the workers, which may have another or none.
        if modules := carried_modules() + ([_PACKAGE] if is_uploaded(_PACKAGE) else []):
            options["runtime_env"] = {"py_modules": modules}
        if embedded:
            stack.enter_context(_embedded(options))
        else:
            stack.callback(ray.shutdown)
            try:
                ray.init(address, **options)
            except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
                raise InputError(
                    f"Cannot connect to Ray at {address}: {error} Check --address, RAY_ADDRESS and RAY_AUTH_TOKEN."
                ) from None
        yield embedded


def is_uploaded(path: str) -> bool:
    """Whether `path` is in a job's `--working-dir`, of which each node has a temporary copy."""
    return "working_dir_files" in Path(path).resolve().parts


@contextmanager
def _embedded(options: dict[str, Any]) -> Iterator[None]:
    import ray
    from ray._private import node, ray_constants

    tokens = ray._raylet.AuthenticationTokenLoader.instance()  # type: ignore[attr-defined]
    earlier = set(psutil.Process().children())
    # Left alone, Ray would write its token into the user's home.
    os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    tokens.reset_cache()
    # Ray read its variable on import, which may have been before ours.
    with mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
        started: set[psutil.Process] = set()
        try:
            # Without a dashboard, the API server only reports usage, and probes cloud metadata addresses even
            # when that is off. The monitor serves the autoscaler, and listens on every interface.
            with mock.patch.multiple(node.Node, start_api_server=mock.DEFAULT, start_monitor=mock.DEFAULT):
                try:
                    ray.init("local", include_dashboard=False, **options)
                finally:
                    started = set(psutil.Process().children()) - earlier
            yield
        finally:
            family = _with_descendants(started)
            ray.shutdown()
            tokens.reset_cache()
            _end(family)


def _with_descendants(processes: set[psutil.Process]) -> list[psutil.Process]:
    family = list(processes)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            family += process.children(recursive=True)
    return family


def _end(processes: list[psutil.Process]) -> None:
    """Workers that are busy, and Ray's agents, can outlive `ray.shutdown` by seconds."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=_EXIT_WAIT_S)


@contextmanager
def _quiet() -> Iterator[None]:
    """Ray's libraries each set up their own loggers, so their records are dropped where all of them start."""
    is_enabled = logging.Logger.isEnabledFor

    def unless_ray(logger: logging.Logger, level: int) -> bool:
        return not (logger.name.split(".")[0] == "ray" and level < logging.CRITICAL) and is_enabled(logger, level)

    with mock.patch.object(logging.Logger, "isEnabledFor", unless_ray), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"ray(\.|$)")
        yield
