"""Writing predictions to a file of the kind that its name asks for."""

import base64
import json

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from csiray import storage
from csiray.errors import InputError

SUFFIXES = (".csv", ".parquet", ".jsonl")


def check_suffix(path: str) -> str:
    suffix = next((suffix for suffix in SUFFIXES if storage.resolve(path)[1].lower().endswith(suffix)), None)
    if suffix is None:
        raise InputError(f"{path}: name the output file with one of {', '.join(SUFFIXES)}.")
    return suffix


def write_predictions(path: str, table: pa.Table) -> None:
    suffix = check_suffix(path)
    if suffix == ".parquet":
        storage.write_table(path, table)
    elif suffix == ".jsonl":
        storage.write_bytes(path, "".join(json.dumps(row) + "\n" for row in as_text(table).to_pylist()).encode())
    else:
        table = as_text(table)
        columns = [_inert(column) if pa.types.is_string(column.type) else column for column in table.columns]
        with storage.open_output(path) as file:
            csv.write_csv(pa.table(columns, names=_inert(pa.array(table.column_names)).to_pylist()), file)


def as_text(table: pa.Table) -> pa.Table:
    """Pictures as base64 PNG."""
    if "picture" not in table.column_names or not pa.types.is_binary(table["picture"].type):
        return table
    encoded = [base64.b64encode(png).decode() for png in table["picture"].to_pylist()]
    return table.set_column(table.column_names.index("picture"), "picture", pa.array(encoded))


def _inert(text: pa.Array) -> pa.Array:
    """A spreadsheet would run a cell that starts like a formula."""
    return pc.replace_substring_regex(text, r"^([=+\-@\t\r])", r"'\1")
