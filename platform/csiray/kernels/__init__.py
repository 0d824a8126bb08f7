"""The state-space duality (SSD) scan of Mamba-2. Triton is imported only when its backend is used."""

from csiray.kernels.dispatch import Backend, ssd

__all__ = ["Backend", "ssd"]
