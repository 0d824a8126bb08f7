"""What can be set about one served model. The command's options and a deploy config's `args` both land here."""

import ipaddress
import os
from hashlib import sha256

from pydantic import PositiveFloat, PositiveInt, model_validator

from csiray.config.section import Section
from csiray.errors import InputError
from csiray.live import KEY_VARIABLE

_SHORTEST_KEY = 16


class Limits(Section):
    """Each holds for one replica."""

    body_bytes: PositiveInt = 64 << 20
    """Of captures or a binary array. Four such bodies can be held at once."""
    json_bytes: PositiveInt = 16 << 20
    """Of a JSON body, or of one message on a stream."""
    batch: PositiveInt = 1024
    """Samples in one request."""
    queue: PositiveInt = 256
    """Requests that are being read, waiting or running."""
    streams: PositiveInt = 64
    """Open WebSockets."""
    sites: PositiveInt = 16
    """Sites that stream at once, over all replicas."""


class Replicas(Section):
    min: PositiveInt = 1
    max: PositiveInt = 4
    cpus: PositiveFloat = 0.25
    """What Ray reserves for each."""
    target_requests: PositiveFloat = 8
    """Requests and streams in progress on a replica, above which another is added."""
    up_after_s: float = 5
    down_after_s: float = 120

    @model_validator(mode="after")
    def _in_order(self) -> "Replicas":
        if self.min > self.max:
            raise ValueError(f"min is {self.min}, which is above max, {self.max}.")
        return self


class Settings(Section):
    bundle: str
    """A bundle or a finished run, by path or URI."""
    origins: tuple[str, ...] = ()
    """Web pages besides the endpoint's own that may call it, such as `https://dashboard.example`."""
    patience_s: PositiveFloat = 1.0
    """How long a stream waits for a station that has gone quiet."""
    limits: Limits = Limits()
    replicas: Replicas = Replicas()


def key_digest() -> bytes | None:
    """Of the API key in the environment. Replicas are given only this, so Ray never stores or logs the key."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if key and not (len(key) >= _SHORTEST_KEY and key.isascii() and key.isprintable()):
        raise InputError(
            f"{KEY_VARIABLE} must be at least {_SHORTEST_KEY} ASCII characters. Try `openssl rand -hex 24`."
        )
    return sha256(key.encode()).digest() if key else None


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def require_key(host: str | None, digest: bytes | None) -> None:
    if digest is None and not is_loopback(host):
        raise InputError(f"Listening on {host} needs an API key. Set {KEY_VARIABLE}, or listen on 127.0.0.1.")
