"""Predictions as a table, and as a file of the kind that its name asks for."""

import base64
import io
import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from csiray import storage
from csiray.datasets.specs import TargetSpec
from csiray.errors import InputError

SUFFIXES = (".csv", ".parquet", ".jsonl")
_OWN_COLUMNS = ("source", "time_s", "time_ns", "stations_used")


def answer_row(target: TargetSpec, answer: dict[str, Any]) -> dict[str, Any]:
    """An answer as the columns of a table, the same ones whether or not it abstains."""
    row = {"stations_used": ",".join(answer["stations_used"])}
    prediction = answer["prediction"]
    if target.kind == "pictures":
        return row | {"picture": prediction, "rmse_bound": answer.get("rmse_bound")}
    if target.kind == "classes":
        row |= {"prediction": prediction, "probability": answer.get("probabilities", {}).get(prediction)}
        row["classes"] = ",".join(answer.get("classes", ()))
        return row | {name: answer[name] for name in answer.keys() & {"smoothed"}}
    interval = answer.get("interval", {})
    columns = {"": prediction, "_low": interval.get("low"), "_high": interval.get("high")}
    columns |= {"_smoothed": answer["smoothed"]} if "smoothed" in answer else {}
    names = [f"predicted_{name}" if name in _OWN_COLUMNS else name for name in target.names]
    return row | {
        name + suffix: values and values[at] for suffix, values in columns.items() for at, name in enumerate(names)
    }


def check_suffix(path: str) -> str:
    suffix = next((suffix for suffix in SUFFIXES if storage.resolve(path)[1].lower().endswith(suffix)), None)
    if suffix is None:
        raise InputError(f"{path}: name the output file with one of {', '.join(SUFFIXES)}.")
    return suffix


def check_replaceable(path: str) -> None:
    """With the output's name forgotten, `--out *.csv` names a capture."""
    if check_suffix(path) == ".csv" and storage.info(path).size:
        with storage.open_input(path) as file:
            if not file.read(64).lstrip(b'\xef\xbb\xbf"').startswith(_OWN_COLUMNS[0].encode()):
                raise InputError(f"{path}: holds something other than predictions. Delete it, or choose another --out.")


def write_predictions(path: str, table: pa.Table) -> None:
    suffix = check_suffix(path)
    if suffix == ".parquet":
        storage.write_table(path, table)
    elif suffix == ".jsonl":
        storage.write_bytes(path, "".join(json.dumps(row) + "\n" for row in as_text(table).to_pylist()).encode())
    else:
        storage.write_bytes(path, csv_bytes(as_text(table)))


def csv_bytes(table: pa.Table) -> bytes:
    columns = [_inert(column) if pa.types.is_string(column.type) else column for column in table.columns]
    csv.write_csv(pa.table(columns, names=_inert(pa.array(table.column_names)).to_pylist()), written := io.BytesIO())
    return written.getvalue()


def as_text(table: pa.Table) -> pa.Table:
    """Pictures as base64 PNG."""
    if "picture" not in table.column_names or not pa.types.is_binary(table["picture"].type):
        return table
    encoded = [png and base64.b64encode(png).decode() for png in table["picture"].to_pylist()]
    return table.set_column(table.column_names.index("picture"), "picture", pa.array(encoded))


def _inert(text: pa.Array) -> pa.Array:
    """A spreadsheet would run a cell that starts like a formula."""
    return pc.replace_substring_regex(text, r"^([=+\-@\t\r])", r"'\1")
