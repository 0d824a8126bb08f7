"""Requests drawn from the endpoint's own OpenAPI document, sound and damaged. Each answer must fit that document."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from fastapi.openapi.models import OpenAPI
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from tests.serving.harness import captures_of, client_of

JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["stations", "clip", "batch", "station1", ""]), inner, max_size=2)
    ),
    max_leaves=6,
)
MANY = settings(max_examples=60, suppress_health_check=list(HealthCheck))


@pytest.fixture(scope="module", params=["office_run", "factory_run", "activity_run"])
def api(request):
    run = request.getfixturevalue(request.param)
    with client_of(run) as client:
        capture = Path(next(path for path in captures_of(run, "**/*[i1].*") if "pictures" not in path))
        yield client, client.get("/openapi.json").json(), capture.read_bytes()[:40_000]


def instances(schema, document, damage):
    """Values that fit `schema`. With `damage`, any part may be something else."""

    def of(part):
        return instances(part, document, damage)

    if "$ref" in schema:
        return of(document["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        fitting = st.one_of(*map(of, choices))
    elif "enum" in schema:
        fitting = st.sampled_from(schema["enum"])
    elif schema["type"] == "object":
        parts = {name: of(part) for name, part in schema["properties"].items()}
        required = {name: parts.pop(name) for name in schema.get("required", ())}
        fitting = st.fixed_dictionaries(required, optional=parts)
    elif schema["type"] == "array":
        fewest = schema.get("minItems", 0)
        lengths = st.integers(fewest, min(schema.get("maxItems", 2), fewest + 2))
        fitting = st.builds(lambda item, n: [item] * n, of(schema.get("items", {"type": "number"})), lengths)
    else:
        numbers = st.floats(schema.get("minimum", -9), schema.get("maximum", 9)) | st.floats()
        fitting = {"number": numbers, "null": st.none()}[schema["type"]]
    return st.integers(0, 7).flatmap(lambda roll: JUNK if roll == 7 else fitting) if damage else fitting


def query_for(operation, document, data):
    drawn = {each["name"]: instances(each["schema"], document, True) for each in operation.get("parameters", ())}
    query = data.draw(st.fixed_dictionaries({}, optional=drawn))
    return {name: str(value).encode(errors="replace").decode() for name, value in query.items()}


def damaged(content, data):
    content = bytearray(content[: data.draw(st.just(len(content)) | st.integers(0, len(content)))])
    for at, value in data.draw(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255)), max_size=3)):
        content[at : at + 1] = [value]
    return bytes(content)


def check(response, operation, document):
    assert response.status_code < 500
    kind = response.headers["content-type"].partition(";")[0]
    schema = operation["responses"][str(response.status_code)]["content"][kind]["schema"]
    body = response.json() if kind == "application/json" else response.text
    Draft202012Validator(schema | {"components": document["components"]}).validate(body)


def test_the_document_is_openapi_and_describes_what_is_read(api):
    client, document, _ = api
    OpenAPI.model_validate(document)
    for path in ("/v1/model", "/metrics"):
        check(client.get(path).raise_for_status(), document["paths"][path]["get"], document)


def test_json_bodies(api):
    client, document, _ = api
    operation, statuses = document["paths"]["/v1/predict"]["post"], set()
    schema = operation["requestBody"]["content"]["application/json"]["schema"]

    @MANY
    @given(instances(schema, document, False) | instances(schema, document, True), st.data())
    def post(body, data):
        response = client.post("/v1/predict", content=json.dumps(body), params=query_for(operation, document, data))
        check(response, operation, document)
        statuses.add(response.status_code)

    post()
    assert {200, 422} <= statuses


@MANY
@given(st.data())
def test_array_bodies(api, data):
    client, document, _ = api
    card = client.get("/v1/model").json()
    fitting = [len(card["stations"]), *card.get("clip_shape", [card["features"]])]
    shape = data.draw(st.sampled_from([fitting, [0, *fitting], fitting[1:]]) | st.lists(st.integers(0, 3), max_size=5))
    file = io.BytesIO()
    np.save(file, np.ones(shape, data.draw(st.sampled_from(["f4", ">f8", "f2", "u1", "c8", "?", "U1", "M8[s]"]))))
    response = client.post("/v1/predict", content=damaged(file.getvalue(), data))
    check(response, document["paths"]["/v1/predict"]["post"], document)


@MANY
@given(st.data())
def test_captures(api, data):
    client, document, capture = api
    operation = document["paths"]["/v1/predict/capture"]["post"]
    names = operation["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
    content, name = damaged(capture, data), data.draw(st.sampled_from([*names, "other"]))
    form = {"content-type": "multipart/form-data; boundary=x"}
    sent = data.draw(
        st.sampled_from([{"content": content}, {"files": {name: content}}, {"content": content, "headers": form}])
    )
    check(client.post("/v1/predict/capture", params=query_for(operation, document, data), **sent), operation, document)


@MANY
@given(st.data())
def test_a_stream_takes_any_message_or_says_why_not(api, data):
    client, _, capture = api
    with client.websocket_connect("/v1/stream?watch=0") as stream:
        stream.receive_json()
        if data.draw(st.booleans()):
            stream.send_text(json.dumps(data.draw(JUNK | st.fixed_dictionaries({"drop": JUNK}))))
        else:
            stream.send_bytes(data.draw(st.sampled_from([b"", b"CSIF", b"CSIF" + bytes(6)])) + damaged(capture, data))
        stream.send_json({"end": True})
        assert stream.receive_json()["type"] in ("ack", "error", "end")
