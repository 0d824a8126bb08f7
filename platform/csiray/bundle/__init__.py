"""Bundles: all that prediction needs, in safetensors and JSON."""

from csiray import storage
from csiray.bundle.predictor import Predictor

__all__ = ["Predictor", "load"]


def load(bundle: storage.PathLike) -> Predictor:
    """Open a bundle, or the `best/` of a run, by path or URI."""
    return Predictor(bundle)
