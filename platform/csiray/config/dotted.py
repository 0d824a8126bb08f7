"""Nested settings addressed by dotted names, such as `pretrain.learning_rate`."""

import math
from collections.abc import Mapping
from typing import Any


def merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Lay nested mappings over each other, the last on top."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            below = merged.get(key)
            both_nested = isinstance(value, Mapping) and isinstance(below, Mapping)
            merged[key] = merge(merged[key], value) if both_nested else value
    return merged


def nest(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`{"a.b": 1}` to `{"a": {"b": 1}}`."""
    layers = []
    for name, value in settings.items():
        for part in reversed(name.split(".")):
            value = {part: value}
        layers.append(value)
    return merge(*layers)


def flatten(settings: Mapping[str, Any], *, depth: float = math.inf) -> dict[str, Any]:
    """`{"a": {"b": 1}}` to `{"a.b": 1}`, for names of up to `depth` parts."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        parts = str(name).count(".") + 1
        if isinstance(value, Mapping) and parts < depth:
            flat |= {f"{name}.{key}": item for key, item in flatten(value, depth=depth - parts).items()}
        else:
            flat[str(name)] = value
    return flat
