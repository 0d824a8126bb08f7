"""The OpenAPI 3.1 description of one model's endpoint, with that model's own stations and shapes."""

from typing import Any

from csiray import __version__
from csiray.serving.settings import Limits
from csiray.serving.uploads import HIGHEST_RATE_HZ

Schema = dict[str, Any]

_NUMBER, _TEXT = {"type": "number"}, {"type": "string"}
_BINARY = {"type": "string", "format": "binary"}
_REFUSALS = {
    400: "The body cannot be parsed.",
    401: "The API key is missing or wrong.",
    403: "The origin or the host is not allowed.",
    413: "The body or the batch is too large.",
    422: "The request does not fit the model.",
    429: "The replica is full. Try again.",
}
_STREAM = (
    "`WS /v1/stream?site=NAME` takes live frames as binary messages, and sends the site's predictions and its "
    "stations' health as JSON. `csiray stream` is its client."
)


def openapi(card: dict[str, Any], limits: Limits, root: str, *, has_key: bool) -> Schema:
    sample, answer = _reference("Sample"), _reference("Answer")
    predict = _operation(
        "Predict from one sample or a batch",
        {"oneOf": [answer, _object({"batch": _list(answer)})]},
        description="A station that is absent or null is missing. In a .npy array, one that is all NaN is.",
        requestBody=_body(
            {
                "application/json": {"oneOf": [sample, _closed({"batch": _list(sample, 1, limits.batch)})]},
                "application/octet-stream": _BINARY,
            }
        ),
    )
    if card["task"] == "pictures":
        predict["parameters"] = [_query("pictures", {"enum": ["png"]}, "Give each picture as a PNG in base64.")]
        predict["responses"]["200"]["content"]["image/png"] = {"schema": _BINARY}
    parts = {"type": "object", "properties": dict.fromkeys([*card["stations"], "capture"], _BINARY)}
    capture = _operation(
        "Predict from raw captures",
        _object({"predictions": _list(_object({"time_s": _NUMBER, "stations_used": _TEXT})), "model": _TEXT}),
        description="The rows of `csiray predict`. Name each part of a form for its station, or `capture`.",
        parameters=[
            _query("station", {"enum": card["stations"]}, "The station of a body that is one capture."),
            _query("rate_hz", _NUMBER | {"minimum": 0.001, "maximum": HIGHEST_RATE_HZ}, "Windows a second."),
        ],
        requestBody=_body({"application/octet-stream": _BINARY, "multipart/form-data": parts}),
    )
    model = _object({"model": _TEXT, "stations": _list(_TEXT), "features": {"type": "integer"}, "task": _TEXT})
    return {
        "openapi": "3.1.0",
        "info": {"title": f"csiray: {card['model']}", "version": __version__, "description": _STREAM},
        "servers": [{"url": root}],
        "security": [{"key": []}] if has_key else [],
        "paths": {
            "/v1/predict": {"post": predict},
            "/v1/predict/capture": {"post": capture},
            "/v1/model": {"get": _operation("The model card, and the limits", model)},
            "/metrics": {"get": _operation("Prometheus metrics over all replicas", _TEXT, "text/plain")},
        },
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "schemas": {"Sample": _sample(card), "Answer": _answer(card), "Refusal": _closed({"error": _TEXT})},
        },
    }


def _sample(card: dict[str, Any]) -> Schema:
    if "clip_shape" in card:
        compressed = _tensor([len(card["stations"]), *card["clip_shape"]])
        raw = {"type": "array", "description": "For each station a raw trial, laid out as in the training files."}
        return _closed({"clip": {"anyOf": [compressed, raw]}})
    features = {"anyOf": [_tensor([card["features"]]), {"type": "null"}]}
    stations = {"type": "object", "description": card["feature_meaning"], "minProperties": 1}
    properties = dict.fromkeys(card["stations"], features)
    return _closed({"stations": stations | {"properties": properties, "additionalProperties": False}})


def _answer(card: dict[str, Any]) -> Schema:
    values = _tensor(card["prediction_shape"])
    kinds = {"regression": [values], "classes": [{"enum": card["targets"]}], "pictures": [values, _TEXT]}
    prediction = {"anyOf": [*kinds[card["task"]], {"type": "null", "description": "The model abstained."}]}
    answer = _object({"prediction": prediction, "stations_used": _list({"enum": card["stations"]}), "model": _TEXT})
    answer["properties"] |= {
        "probabilities": {"type": "object", "additionalProperties": _NUMBER},
        "interval": _object({"low": _list(_NUMBER), "high": _list(_NUMBER)}),
        "classes": _list(_TEXT),
        "coverage": _NUMBER,
        "abstained": {"type": "boolean"},
    }
    return answer


def _operation(summary: str, answer: Schema, media_type: str = "application/json", **more: Any) -> Schema:
    refused = {"application/json": {"schema": _reference("Refusal")}}
    responses = {str(status): {"description": cause, "content": refused} for status, cause in _REFUSALS.items()}
    done = {"description": "The answer.", "content": {media_type: {"schema": answer}}}
    return {"summary": summary, **more, "responses": {"200": done, **responses}}


def _body(schemas: dict[str, Schema]) -> Schema:
    return {"required": True, "content": {kind: {"schema": schema} for kind, schema in schemas.items()}}


def _query(name: str, schema: Schema, description: str) -> Schema:
    return {"name": name, "in": "query", "schema": schema, "description": description}


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _object(properties: dict[str, Any]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _closed(properties: dict[str, Any]) -> Schema:
    return _object(properties) | {"additionalProperties": False}


def _list(items: Schema, fewest: int = 0, most: int | None = None) -> Schema:
    return {"type": "array", "items": items} | ({"minItems": fewest, "maxItems": most} if most else {})


def _tensor(shape: list[int]) -> Schema:
    return _list(_tensor(shape[1:]), shape[0], shape[0]) if shape else _NUMBER
