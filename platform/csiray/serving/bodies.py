"""From a request's body to checked arrays."""

import io
import math
from contextlib import suppress
from dataclasses import dataclass
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from pydantic_core import from_json
from starlette.exceptions import HTTPException

from csiray.bundle import Predictor
from csiray.errors import InputError, suggest

_KEYS = ("stations", "clip", "batch")
_VALUES_PER_ANSWER = 1 << 21


@dataclass(frozen=True)
class Samples:
    features: np.ndarray
    present: np.ndarray
    is_batch: bool


def largest_batch(predictor: Predictor, limit: int) -> int:
    """Large predictions, such as pictures, lower the limit."""
    return max(1, min(limit, _VALUES_PER_ANSWER // math.prod(predictor.target.shape)))


def parse_samples(predictor: Predictor, body: bytes, limit: int, json_bytes: int) -> Samples:
    """A body is a `.npy` file or JSON. Its first bytes tell which, since `curl -d` names the wrong type."""
    if body.startswith(npy.MAGIC_PREFIX):
        rows, is_batch = _rows_of(predictor, _read_npy(body), limit)
        if not predictor.inputs.window:
            items = [{"clip": row} for row in rows]
        elif sound := _sound_windows(predictor, rows):
            return Samples(*sound, is_batch)
        else:
            items = [{"stations": _by_station(predictor, row, _present(row))} for row in rows]
    elif len(body) > json_bytes:
        raise HTTPException(413, f"The body is over the limit of {json_bytes} bytes for JSON. Send a .npy array.")
    else:
        items, is_batch = _from_json(body, limit)
    samples = []
    for position, item in enumerate(items):
        try:
            samples.append(_sample(predictor, item))
        except InputError as error:
            raise InputError(f"batch[{position}]: {error}" if is_batch else str(error)) from None
    features, present = zip(*samples, strict=True)
    return Samples(np.array(features), np.array(present), is_batch)


def _from_json(body: bytes, limit: int) -> tuple[list[Any], bool]:
    try:
        request = from_json(body)
    except ValueError as error:
        raise HTTPException(400, f"The body is neither JSON nor a .npy array: {error}.") from None
    if not isinstance(request, dict) or request.keys() != {"batch"}:
        return [request], False
    if not isinstance(request["batch"], list):
        raise InputError("`batch` must be a list of samples.")
    _check_count(len(request["batch"]), limit)
    return request["batch"], True


def _check_count(count: int, limit: int) -> None:
    if not count:
        raise InputError("The batch is empty. Send at least one sample.")
    if count > limit:
        raise HTTPException(413, f"The batch has {count} samples, and the limit is {limit}. Send it in parts.")


def _sample(predictor: Predictor, item: Any) -> tuple[np.ndarray, np.ndarray]:
    for key in item if isinstance(item, dict) else ():
        if key not in _KEYS:
            raise InputError(f"Unknown key {key!r}. {suggest(key, _KEYS)}")
    if not isinstance(item, dict) or len(item) != 1 or "batch" in item:
        wanted = "stations" if predictor.inputs.window else "clip"
        raise InputError(f"A sample must be a JSON object with the one key `{wanted}`.")
    if "clip" in item:
        return predictor.clip_arrays(item["clip"])
    if not isinstance(item["stations"], dict):
        raise InputError("`stations` must be an object from each station's name to its features.")
    return predictor.window_arrays(item["stations"])


def _read_npy(body: bytes) -> np.ndarray:
    """`np.load` would allocate whatever the header claims."""
    file = io.BytesIO(body)
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(file)
        if dtype.kind not in "iufc":
            raise ValueError(f"it holds {dtype}, not numbers")
        return np.frombuffer(body, dtype, offset=file.tell()).reshape(shape, order="F" if fortran_order else "C")
    except (ValueError, TypeError, SyntaxError, TokenError, OverflowError) as error:
        raise HTTPException(400, f"The .npy body cannot be read: {error}.") from None


def _rows_of(predictor: Predictor, array: np.ndarray, limit: int) -> tuple[np.ndarray, bool]:
    shape = (len(predictor.stations), *predictor.inputs.shape)
    is_batch = array.shape[1:] == shape
    rows = array if is_batch else array[None]
    _check_count(len(rows), limit)
    if predictor.inputs.window and rows.shape[1:] != shape:
        raise InputError(f"The array has shape {array.shape}. Send {shape}, or a batch of those.")
    return rows, is_batch


def _present(windows: np.ndarray) -> np.ndarray:
    """NaN throughout is to an array what null is to JSON."""
    return ~np.isnan(windows).all(axis=-1)


def _by_station(predictor: Predictor, window: np.ndarray, present: np.ndarray) -> dict[str, np.ndarray]:
    return {name: own for name, own, heard in zip(predictor.stations, window, present, strict=True) if heard}


def _sound_windows(predictor: Predictor, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Checks a whole batch by its extremes. With None, the samples are gone through to name the one at fault."""
    present = _present(rows)
    features = np.where(present[..., None], rows, 0)
    if present.any(axis=1).all():
        with suppress(InputError):
            for extreme in (features.min(axis=0), features.max(axis=0)):
                predictor.window_arrays(dict(zip(predictor.stations, extreme, strict=True)))
            return features.astype(np.float32, order="C", copy=False), present
    return None
