"""Keeping one Serve application on the newest sound version of its bundle."""

import shutil
import tempfile
from contextlib import suppress

from csiray import storage
from csiray.bundle import load
from csiray.bundle.store import MANIFEST
from csiray.errors import InputError
from csiray.progress import say
from csiray.serving.settings import Settings


class Rollout:
    """With `copies`, a local folder, replicas load a copy. One that starts later then finds the same model, even if
    the bundle has been overwritten or broken since."""

    def __init__(self, name: str, settings: Settings, copies: str | None) -> None:
        self.application = name or "csiray"
        self._route, self._settings, self._copies = f"/{name}", settings, copies
        self._tried: object = None
        self._served, self._copy = b"", ""

    def deploy(self) -> str:
        """New replicas start before the old ones stop. Returns the model's name."""
        from ray import serve

        from csiray.serving.deployment import application

        self._tried = self._version()
        folder = self._folder()
        manifest = storage.read_bytes(storage.join(folder, MANIFEST))
        predictor = load(folder)
        if manifest == self._served:
            return predictor.name
        if self._copies:
            source, folder = folder, tempfile.mkdtemp(dir=self._copies)
            for name in (predictor.bundle.weights, MANIFEST):
                storage.write_bytes(storage.join(folder, name), storage.read_bytes(storage.join(source, name)))
        built = application(self._settings.plain() | {"bundle": folder})
        # If this fails, Serve stays on the failed version until another comes, even the earlier one again.
        self._served = b""
        serve.run(built, name=self.application, route_prefix=self._route)
        if self._copy:
            shutil.rmtree(self._copy)
        self._served, self._copy = manifest, folder if self._copies else ""
        return predictor.name

    def refresh(self) -> None:
        # Storage that is out of reach for a moment is no reason to stop serving.
        with suppress(InputError, OSError):
            if self._version() == self._tried:
                return
            try:
                say(f"Now serving {self.deploy()} from {self._settings.bundle}.")
            except Exception as error:
                say(f"Still serving the earlier model, since the new bundle failed: {error}")

    def _folder(self) -> str:
        best = storage.join(self._settings.bundle, "best")
        is_run = not storage.exists(storage.join(self._settings.bundle, MANIFEST)) and storage.exists(best)
        return best if is_run else self._settings.bundle

    def _version(self) -> object:
        """It covers the weights too, so a copy that was still in progress gets another try when it is done."""
        return {name: (entry.size, entry.mtime_ns) for name, entry in storage.walk(self._folder()).items()}
