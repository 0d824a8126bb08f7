"""One driver at a time in a run's folder.

Object stores have no lock. So each driver writes a file of its own and only then looks for others', and rewrites it
while it lives. A file that stays the same is a dead driver's; no clocks are compared.
"""

import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from typing import Any, Self

import psutil

from csiray import storage
from csiray.errors import InputError
from csiray.progress import say

_BEAT_S = 4.0
_BEATS_TO_EXPIRE = 5


class Lease:
    def __init__(self, run: str) -> None:
        self._run, self._folder = run, storage.join(run, "work", "drivers")
        self.path = storage.join(self._folder, f"{uuid.uuid4().hex}.json")
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._write()
        self._heart.start()
        try:
            for name in storage.walk(self._folder):
                if name.endswith(".json") and (path := storage.join(self._folder, name)) != self.path:
                    self._outlast(path)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._heart.join()
        with suppress(OSError):
            storage.remove(self.path)

    def renew(self) -> None:
        """Raises if the storage takes no file, or if another driver has taken this one for dead."""
        if not storage.exists(self.path):
            raise InputError(f"{self._run}: was deleted, or taken over by another run while this one was paused.")
        self._write()

    def _write(self) -> None:
        driver = {"host": socket.gethostname(), "process": os.getpid(), "beat": uuid.uuid4().hex}
        storage.write_json(self.path, driver)

    def _beat(self) -> None:
        while not self._released.wait(_BEAT_S):
            with suppress(InputError, OSError):
                self.renew()

    def _outlast(self, path: str) -> None:
        """Return once the driver of `path` has left or proved dead."""
        first = _read(path)
        if first and (first["host"] != socket.gethostname() or psutil.pid_exists(first["process"])):
            other = f"process {first['process']} on {first['host']}"
            say(f"Checking whether {other} is still writing this run")
            deadline = time.monotonic() + _BEATS_TO_EXPIRE * _BEAT_S
            while time.monotonic() < deadline and (latest := _read(path)):
                if latest != first:
                    raise InputError(f"{self._run}: {other} is writing this run. Wait for it, or choose another --out.")
                time.sleep(_BEAT_S / 8)
        storage.remove(path)


def _read(path: str) -> dict[str, Any] | None:
    with suppress(InputError):
        return storage.read_json(path)
    return None
