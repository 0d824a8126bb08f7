"""Raw captures in a request: the whole body as one file, or a form with a file a part."""

from typing import Any

from starlette.datastructures import UploadFile
from starlette.requests import Request

from csiray.bundle import Predictor, tables
from csiray.datasets.new_captures import name_stations
from csiray.errors import InputError

HIGHEST_RATE_HZ = 100
_MOST_FILES = 64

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


def predict_uploads(predictor: Predictor, uploads: list[Upload], rate_hz: float | None) -> list[dict[str, Any]]:
    """The rows that `csiray predict` writes."""
    return tables.as_text(predictor.predict_captures(uploads, rate_hz)).to_pylist()
