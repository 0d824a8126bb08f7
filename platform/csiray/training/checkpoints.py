"""Checkpoints, from which an interrupted fit goes on exactly as it would have."""

import io
import time
from typing import Any
from zipfile import BadZipFile, ZipFile

import torch

from csiray import storage
from csiray.errors import InputError


class Checkpoint:
    """One file, rewritten at most every `interval_s`, so that short fits never pay for it."""

    def __init__(self, path: str | None, interval_s: float) -> None:
        self._path = path
        self._interval_s = interval_s
        self._saved_at = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        """None if there is none, or if it is damaged: a fit that starts again ends at the same weights."""
        if self._path is None:
            return None
        try:
            data = storage.read_bytes(self._path)
            # torch.load does not check the sums that its archive holds.
            if ZipFile(io.BytesIO(data)).testzip():
                return None
        except (InputError, BadZipFile):
            return None
        return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)

    def save_if_due(self, state: dict[str, Any]) -> None:
        if self._path is not None and time.monotonic() - self._saved_at >= self._interval_s:
            buffer = io.BytesIO()
            torch.save(state, buffer)
            storage.write_bytes(self._path, buffer.getvalue())
            self._saved_at = time.monotonic()
