"""The HTTP app. It knows nothing of Ray, so any ASGI server or test client can run it."""

from typing import Any

from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from csiray.bundle import Predictor
from csiray.errors import InputError
from csiray.serving.batcher import Batcher
from csiray.serving.bodies import largest_batch, parse_samples
from csiray.serving.guard import Guard, refusal
from csiray.serving.settings import Settings


def build_app(predictor: Predictor, settings: Settings, digest: bytes | None = None) -> ASGIApp:
    limits, batcher = settings.limits, Batcher(predictor.predict_arrays)

    async def model(request: Request) -> Response:
        return _json(predictor.card)

    async def predict(request: Request) -> Response:
        limit = largest_batch(predictor, limits.batch)
        samples = parse_samples(predictor, await request.body(), limit, limits.json_bytes)
        answers = list(map(predictor.describe, await batcher(samples.features, samples.present), samples.present))
        return _json({"batch": answers} if samples.is_batch else answers[0])

    routes = [Route("/v1/predict", predict, methods=["POST"]), Route("/v1/model", model)]
    app = Starlette(routes=routes, exception_handlers={InputError: _refuse, HTTPException: _refuse})
    return Guard(app, limits, digest, settings.origins, ())


def _json(value: Any) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), media_type="application/json")


async def _refuse(request: Request, error: Exception) -> Response:
    return refusal(error.status_code, error.detail) if isinstance(error, HTTPException) else refusal(422, str(error))
