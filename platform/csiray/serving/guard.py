"""Who may call, and how much. It wraps the app itself, so it holds on every port that leads to a replica."""

import asyncio
import hmac
from collections.abc import Collection
from contextlib import suppress
from hashlib import sha256
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from csiray.live import KEY_VARIABLE
from csiray.serving.settings import Limits, is_loopback

# A browser cannot set a WebSocket's headers, so it offers its key in hex as a subprotocol.
KEY_PROTOCOL = "csiray.key."
_BODIES_AT_ONCE = 4
# A caller that vanished in mid-request would keep its place in the queue for HAProxy's whole hour.
STALLED_S = 30
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def refusal(status: int, cause: str) -> JSONResponse:
    # A cause can quote the request, with text that is not valid Unicode or is megabytes long.
    return JSONResponse({"error": cause[:2000].encode(errors="replace").decode()}, status, _HEADERS.get(status))


def route_of(scope: Scope) -> str:
    """The path below the model's own prefix."""
    return scope["path"].removeprefix(scope.get("root_path", "")) or "/"


class Guard:
    """`public` paths hold nothing of the model, and are served without the key so that a browser can ask for it."""

    def __init__(
        self, app: ASGIApp, limits: Limits, digest: bytes | None, origins: Collection[str], public: Collection[str]
    ) -> None:
        self._app, self._limits, self._digest, self._origins, self._public = app, limits, digest, origins, public
        self._room = {"http": limits.queue, "websocket": limits.streams}
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        kind = scope["type"]
        if kind == "lifespan":
            return await self._app(scope, receive, send)
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        is_json = "json" in headers.get(b"content-type", "")
        limit = self._limits.json_bytes if is_json else self._limits.body_bytes
        if refused := self._check_caller(scope, headers) or self._check_load(kind, headers, limit):
            if kind == "http" or "websocket.http.response" in scope.get("extensions", {}):
                return await refused(scope, receive, send)
            return await send({"type": "websocket.close", "code": 1008})
        size = 0

        async def receive_within_limits() -> Message:
            nonlocal size
            try:
                async with asyncio.timeout(STALLED_S if kind == "http" else None):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"No more of the body came for {STALLED_S} s. Send it again.") from None
            added = len(message.get("body", b""))
            size += added
            self._held_bytes += added
            if size > limit:
                raise HTTPException(413, _too_large(limit))
            if self._held_bytes > _BODIES_AT_ONCE * self._limits.body_bytes:
                raise HTTPException(429, "Too many large bodies are in progress. Try again.")
            return message

        self._room[kind] -= 1
        try:
            return await self._app(scope, receive_within_limits, send)
        finally:
            self._room[kind] += 1
            self._held_bytes -= size

    def _check_caller(self, scope: Scope, headers: dict[bytes, str]) -> JSONResponse | None:
        host, origin = headers.get(b"host", ""), headers.get(b"origin")
        if origin is not None and origin.partition("://")[2] != host and origin not in self._origins:
            return refusal(403, f"Pages from {origin} may not use this endpoint. Add it to `origins`.")
        if self._digest is None:
            # A page can point its own domain at 127.0.0.1, and would then pass as the same origin.
            if not is_loopback(_host_name(host)):
                return refusal(403, f"Without an API key only localhost is served, not {host!r}. Set {KEY_VARIABLE}.")
            return None
        is_preflight = scope.get("method") == "OPTIONS" and origin in self._origins
        if is_preflight or route_of(scope) in self._public:
            return None
        if not hmac.compare_digest(sha256(_offered_key(scope, headers)).digest(), self._digest):
            return refusal(401, "The API key is missing or wrong. Send `Authorization: Bearer KEY`.")
        return None

    def _check_load(self, kind: str, headers: dict[bytes, str], limit: int) -> JSONResponse | None:
        length = headers.get(b"content-length", "")
        if length.isdecimal() and float(length) > limit:
            return refusal(413, _too_large(limit))
        if self._room[kind] <= 0:
            return refusal(429, f"Too many {'requests' if kind == 'http' else 'streams'} are in progress. Try again.")
        return None


def _too_large(limit: int) -> str:
    return f"The body is over the limit of {limit} bytes. Send it in parts."


def _host_name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _offered_key(scope: Scope, headers: dict[bytes, str]) -> bytes:
    for protocol in scope.get("subprotocols") or ():
        if protocol.startswith(KEY_PROTOCOL):
            with suppress(ValueError):
                return bytes.fromhex(protocol.removeprefix(KEY_PROTOCOL))
    scheme, _, key = headers.get(b"authorization", "").partition(" ")
    return (key if scheme.lower() == "bearer" else headers.get(b"x-api-key", "")).strip().encode()
