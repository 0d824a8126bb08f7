"""WiFi CSI sensing on Ray. The public names load on first use, so importing the package costs nothing."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_FUNCTIONS = {"read": "csiray.captures", "load": "csiray.bundle", "run": "csiray.pipeline"}
_PACKAGES = ("kernels", "models")


def __getattr__(name: str) -> Any:
    if name in _FUNCTIONS:
        return getattr(import_module(_FUNCTIONS[name]), name)
    if name in _PACKAGES:
        return import_module(f"csiray.{name}")
    raise AttributeError(f"module 'csiray' has no attribute {name!r}")
