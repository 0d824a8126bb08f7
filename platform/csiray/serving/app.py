"""The HTTP and WebSocket app. It knows nothing of Ray, so any ASGI server or test client can run it."""

import asyncio
import base64
import time
from functools import partial
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from csiray.bundle import Predictor
from csiray.errors import InputError
from csiray.serving import pages, uploads
from csiray.serving.bodies import largest_batch, parse_samples
from csiray.serving.guard import Guard, refusal, route_of
from csiray.serving.hub import HubCall, local_hub
from csiray.serving.openapi import openapi
from csiray.serving.service import Service
from csiray.serving.settings import Settings
from csiray.serving.stream import serve_stream

# Parsing more than this would hold up the replica's other requests.
_INLINE_BYTES = 1 << 18


def build_app(
    predictor: Predictor, settings: Settings, digest: bytes | None = None, hub: HubCall | None = None
) -> ASGIApp:
    """`digest` is the SHA-256 of the API key. Without `hub`, streams and metrics stay in this process."""
    service = Service(predictor, settings, hub or local_hub(predictor.inputs, settings))
    endpoints = _Endpoints(service, has_key=digest is not None)
    routes: list[Route | WebSocketRoute] = [
        Route("/v1/predict", endpoints.predict, methods=["POST"]),
        Route("/v1/predict/capture", endpoints.predict_capture, methods=["POST"]),
        Route("/v1/model", endpoints.model),
        WebSocketRoute("/v1/stream", partial(serve_stream, service)),
        Route("/metrics", endpoints.metrics),
        Route("/openapi.json", endpoints.openapi),
        *pages.routes(),
    ]
    handlers = dict.fromkeys((InputError, HTTPException, ClientDisconnect, ConnectionError), _refuse)
    app: ASGIApp = Starlette(routes=routes, exception_handlers=handlers, lifespan=service.lifespan)
    app = Guard(app, settings.limits, digest, settings.origins, pages.PATHS)
    if settings.origins:
        app = CORSMiddleware(app, settings.origins, allow_methods=["GET", "POST"], allow_headers=["*"])
    return _Measured(app, service, {route.path for route in routes})


class _Endpoints:
    def __init__(self, service: Service, *, has_key: bool) -> None:
        self._service, self._predictor, self._has_key = service, service.predictor, has_key
        limits = service.settings.limits
        self._limits = limits.model_copy(update={"batch": largest_batch(self._predictor, limits.batch)})
        # Captures can unpack to many times their size.
        self._one_capture = asyncio.Lock()

    async def predict(self, request: Request) -> Response:
        body = await request.body()
        parse = partial(parse_samples, self._predictor, body, self._limits.batch, self._limits.json_bytes)
        samples = parse() if len(body) <= _INLINE_BYTES else await asyncio.to_thread(parse)
        self._service.tally.note_inputs(samples.features, samples.present)
        is_picture = self._predictor.target.kind == "pictures"
        as_file = is_picture and not samples.is_batch and "image/png" in request.headers.get("accept", "")
        png = as_file or request.query_params.get("pictures") == "png"
        answers = await self._service.answers(samples.features, samples.present, png=png)
        if as_file and answers[0]["prediction"] is not None:
            return Response(base64.b64decode(answers[0]["prediction"]), media_type="image/png")
        return _json({"batch": answers} if samples.is_batch else answers[0])

    async def predict_capture(self, request: Request) -> Response:
        rate_hz, files = uploads.read_rate(request), await uploads.read_uploads(self._predictor, request)
        async with self._one_capture:
            rows = await asyncio.to_thread(uploads.predict_uploads, self._predictor, files, rate_hz, self._limits.batch)
        return _json({"predictions": rows, "model": self._predictor.name})

    async def model(self, request: Request) -> Response:
        return _json(self._predictor.card | {"limits": self._limits.plain()})

    async def metrics(self, request: Request) -> Response:
        return Response(await self._service.metrics(), media_type=CONTENT_TYPE_LATEST)

    async def openapi(self, request: Request) -> Response:
        root = request.scope.get("root_path") or "/"
        return _json(openapi(self._predictor.card, self._limits, root, has_key=self._has_key))


class _Measured:
    """Counts and times every HTTP request, the guard's refusals too."""

    def __init__(self, app: ASGIApp, service: Service, routes: set[str]) -> None:
        self._app, self._service, self._routes = app, service, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started_s = time.perf_counter()

        async def send_noted(message: Message) -> None:
            if message["type"] == "http.response.start":
                path = route_of(scope)
                route = path if path in self._routes else "other"
                self._service.tally.note_request(route, message["status"], time.perf_counter() - started_s)
            await send(message)

        await self._app(scope, receive, send_noted)


def _json(value: Any) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), media_type="application/json")


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    return refusal(503 if isinstance(error, ConnectionError) else 422, str(error) or "The request was cut short.")
