"""Raw captures in a request: the whole body as one file, or a form with a file a part."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from csiray.bundle import Predictor, tables
from csiray.captures import index_capture
from csiray.datasets.new_captures import name_stations
from csiray.datasets.sources import reader_options
from csiray.errors import InputError

HIGHEST_RATE_HZ = 100
_MOST_FILES = 64
_BATCHES_PER_ANSWER = 100

Upload = tuple[str | None, bytes]
"""Content only. A string in its place would be opened as a path on the server."""


async def read_uploads(predictor: Predictor, request: Request) -> list[Upload]:
    """A part is named for its station. One named `capture` is placed by its file's name or its transmitters."""
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return [(request.query_params.get("station"), await request.body())]
    uploads = []
    async with request.form(max_files=_MOST_FILES, max_fields=_MOST_FILES) as form:
        for name, part in form.multi_items():
            if not isinstance(part, UploadFile):
                raise InputError(f"The part {name!r} is not a file. With curl, write -F {name}=@FILE.")
            is_named = name in predictor.stations or name not in ("capture", "captures", "file", "files")
            ((station, _),) = name_stations(predictor.inputs, [(name if is_named else None, part.filename or "")])
            uploads.append((station, await part.read()))
    return uploads


def read_rate(request: Request) -> float | None:
    text = request.query_params.get("rate_hz")
    try:
        if text is None or 0 < float(text) <= HIGHEST_RATE_HZ:
            return None if text is None else float(text)
    except ValueError:
        pass
    raise InputError(f"rate_hz is {text!r}. Give a number above 0, up to {HIGHEST_RATE_HZ}.")


def predict_uploads(
    predictor: Predictor, uploads: list[Upload], rate_hz: float | None, batch: int
) -> list[dict[str, Any]]:
    """The rows that `csiray predict` writes. `batch` is the most samples that a request may have."""
    if (windows := _count_windows(predictor, uploads, rate_hz)) > (limit := _BATCHES_PER_ANSWER * batch):
        raise HTTPException(
            413, f"The captures give about {windows} windows, and the limit is {limit}. Send parts, or a lower rate_hz."
        )
    return tables.as_text(predictor.predict_captures(uploads, rate_hz)).to_pylist()


def _count_windows(predictor: Predictor, uploads: list[Upload], rate_hz: float | None) -> int:
    """A small body of sparse frames can span days, and the whole answer is held in memory."""
    radio, window = predictor.inputs.radio, predictor.inputs.window
    if not (radio and window):
        return 0
    covered_s = defaultdict[str | None, float](float)
    for station, content in uploads:
        # Predicting names what is wrong with a capture.
        with suppress(InputError):
            index = index_capture(content, reader_options(radio.reader))
            spans_s = (
                min((last_ns - first_ns) / 1e9, link.frames * window.width_s)
                for link in index.links.values()
                for first_ns, last_ns in link.span_ns.values()
            )
            covered_s[station] += max(spans_s, default=0)
    return round(max(covered_s.values(), default=0) * (rate_hz or window.labeled_hz))
