"""The pre-training objectives, with what the CroSSL paper searched for each and found (its Table III)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from csiray.config.run import Range
from csiray.methods.autofi import AutoFi
from csiray.methods.crossl import CroSSL
from csiray.methods.dae import DenoisingAutoencoder
from csiray.methods.method import Problem, Space
from csiray.training.loop import Objective


@dataclass(frozen=True)
class Pretraining:
    objective: Callable[[Problem], Objective]
    """It has a `scaler`, and the `extractor` that goes on to the labelled task."""
    space: Space
    office: dict[str, Any]
    factory: dict[str, Any]


def _log(low: float, high: float) -> Range:
    return Range(low=low, high=high, log=True)


def _entry(objective: Callable[[Problem], Objective], **rows: tuple[Range | list[Any], Any, Any]) -> Pretraining:
    """Each row is a parameter's range, its office value and its factory value."""
    space, office, factory = ({f"pretrain.{name}": row[column] for name, row in rows.items()} for column in range(3))
    return Pretraining(objective, space, office, factory)


_LEARNING_RATE = _log(1e-4, 1e-2)

OBJECTIVES = {
    "autofi": _entry(
        AutoFi,
        learning_rate=(_LEARNING_RATE, 6.0e-4, 2.4e-4),
        noise_variance=(_log(1e-5, 1), 4.5e-2, 9.0e-5),
        probability_size=([16, 32, 64, 128], 16, 32),
        information_weight=(_log(0.1, 10), 2.3, 1.5),
        geometry_weight=(_log(0.1, 100), 2.1, 92.0),
    ),
    "dae": _entry(DenoisingAutoencoder, learning_rate=(_LEARNING_RATE, 1.6e-4, 6.6e-3)),
    "crossl": _entry(
        CroSSL,
        learning_rate=(_LEARNING_RATE, 1.1e-4, 7.8e-4),
        variance_weight=(_log(1, 100), 5.4, 69.0),
        invariance_weight=(_log(1e-3, 100), 34.0, 1.2e-2),
        covariance_weight=(_log(1e-3, 10), 1.4e-2, 7.4e-3),
    ),
}
