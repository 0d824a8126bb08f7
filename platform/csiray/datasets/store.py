"""The stored dataset: Parquet parts, and a manifest that is written last."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from csiray import storage
from csiray.config.section import Section
from csiray.datasets import paging
from csiray.datasets.specs import InputSpec, TargetSpec
from csiray.datasets.splits import Splits
from csiray.errors import DamagedError, InputError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"

Kind = Literal["labeled", "unlabeled", "pictures"]
Shard = Callable[[], dict[Kind, pa.Table]]
"""A picklable piece of a dataset that one task makes in bounded memory."""


@dataclass(frozen=True)
class Plan:
    """A dataset before any sample is computed."""

    inputs: InputSpec
    target: TargetSpec
    folds: int
    recordings: list[str]
    shards: list[Shard]
    notes: list[str] = field(default_factory=list)
    """Lines for the user: how the sources overlap, and what was left out."""
    example: dict[str, list[float]] = field(default_factory=dict)
    """For clips, one subcarrier of one clip at each step of its compression, for the report."""


class Part(Section):
    kind: Kind
    file: str
    rows: int
    size: int
    crc32: int | None = None
    counts: list[tuple[int, str, int, int]]
    """Fold, split, number of stations present, and the rows that have them."""


class Manifest(Section):
    format_version: int
    key: str
    inputs: InputSpec
    target: TargetSpec
    folds: int
    recordings: list[str]
    notes: list[str]
    example: dict[str, list[float]]
    parts: list[Part]

    def counts(self, kind: Kind, fold: int, split: str) -> Counter[int]:
        """Rows by the number of stations that are present in them."""
        total: Counter[int] = Counter()
        for part in self.parts:
            for *where, stations, rows in part.counts:
                if part.kind == kind and where == [fold, split]:
                    total[stations] += rows
        return total


@dataclass(frozen=True)
class Samples:
    features: np.ndarray
    """float32 (samples, stations, *shape), zero where a station is not present."""
    present: np.ndarray
    """bool (samples, stations)."""
    target: np.ndarray
    """float64 (samples, columns), int64 classes, or uint8 (samples, height, width, 3). Empty if unlabelled."""
    recording: np.ndarray
    time_ns: np.ndarray

    def __len__(self) -> int:
        return len(self.features)

    def take(self, rows: np.ndarray) -> "Samples":
        return Samples(**{name: paging.take(values, rows) for name, values in vars(self).items()})


def dataset_folder(run: str, key: str) -> str:
    return storage.join(run, "datasets", key)


def sample_table(
    features: np.ndarray,
    present: np.ndarray,
    *,
    recording: np.ndarray | int,
    time_ns: np.ndarray,
    splits: Sequence[Splits],
    target: np.ndarray | None = None,
) -> pa.Table:
    """Rows of a part. `target` is (rows, columns) of numbers, or (rows,) of class or picture numbers.

    `splits` has an entry a row, or one for all of them.
    """
    rows = len(features)
    split = pa.array(splits, pa.list_(pa.string()))
    columns = {
        "recording": np.broadcast_to(recording, rows).astype(np.int32),
        "time_ns": np.asarray(time_ns, np.int64),
        "split": split if len(split) == rows else split.take(np.zeros(rows, np.int32)),
        "present": _lists(present),
        "features": _blobs(features.astype("<f4", copy=False)),
    }
    if target is not None:
        columns["target"] = _lists(target.astype(np.float64)) if target.ndim == 2 else target.astype(np.int64)
    return pa.table(columns)


def picture_table(pixels: np.ndarray) -> pa.Table:
    """Rows of uint8 (pictures, height, width, 3). A picture's number is its row, counted over all parts."""
    return pa.table({"pixels": _blobs(pixels)})


def write_shard(folder: str, name: str, shard: Shard) -> list[Part]:
    """Make a shard and store it, unless an earlier attempt did."""
    receipt = storage.join(folder, "shards", f"{name}.json")
    if storage.exists(receipt):
        return [Part.parse(part, receipt) for part in storage.read_json(receipt)]
    parts = []
    for kind, table in shard().items():
        if not table.num_rows:
            continue
        file, stream = f"{kind}/{name}.parquet", pa.BufferOutputStream()
        # Noisy floats do not compress, and trying would take most of the time.
        codec = "zstd" if kind == "pictures" else "none"
        pq.write_table(table, stream, compression=codec, use_dictionary=["split"], write_statistics=False)
        data = stream.getvalue()
        storage.write_bytes(storage.join(folder, file), data)
        counts = [] if kind == "pictures" else list(_count(table))
        parts.append(
            Part(kind=kind, file=file, rows=table.num_rows, size=len(data), crc32=zlib.crc32(data), counts=counts)
        )
    storage.write_json(receipt, [part.plain() for part in parts])
    return parts


def write_manifest(folder: str, key: str, plan: Plan, parts: list[Part]) -> None:
    described = {name: value for name, value in vars(plan).items() if name != "shards"}
    manifest = Manifest(format_version=FORMAT_VERSION, key=key, parts=parts, **described)
    for fold in range(plan.folds):
        for split in ("train", "validation", "test"):
            if not manifest.counts("labeled", fold, split):
                raise InputError(
                    f"The {split} split of fold {fold} has no labelled sample. "
                    "Record or label more, use a narrower window, or change data.split."
                )
    storage.write_versioned(storage.join(folder, MANIFEST), manifest.plain())


class Dataset:
    """A stored dataset, opened by its folder."""

    def __init__(self, folder: storage.PathLike) -> None:
        self.folder = storage.absolute(folder)
        path = storage.join(self.folder, MANIFEST)
        self.manifest = Manifest.parse(storage.read_versioned(path, FORMAT_VERSION), path)

    def load(
        self, split: str | None, fold: int = 0, kind: Kind = "labeled", *, features: bool = True, whole: bool = True
    ) -> Samples:
        """The samples of one split, or of all if `split` is None, in the order of recording and time.

        They are read a part at a time, and need not fit in memory. Without `features`, those have no columns.
        Unless `whole`, they end with the part that passes half a gigabyte, which is enough for a hint or a chart.
        """
        inputs = self.manifest.inputs
        parts = [part for part in self.manifest.parts if part.kind == kind]
        sizes = [sum(n for at, name, _, n in part.counts if at == fold and split in (name, None)) for part in parts]
        if not any(sizes):
            raise InputError(f"{self.folder}: no {kind} samples to train on. Set data.window.{kind}_hz above 0.")
        if not whole:
            starts = 4 * len(inputs.stations) * math.prod(inputs.shape) * (np.cumsum(sizes) - sizes)
            sizes = np.where(starts <= paging.LARGEST_IN_MEMORY, sizes, 0).tolist()
        values = paging.allocate((sum(sizes), len(inputs.stations), *(inputs.shape if features else [0])), np.float32)
        tables, start = [], 0
        for part, size in zip(parts, sizes, strict=True):
            if size:
                table = self._read(part, features=features)
                if size < part.rows:
                    table = table.filter(pc.equal(pc.list_element(table["split"], fold), split))
                if features:
                    values[start : start + size] = _unblob(table["features"], "<f4", values.shape[1:])
                    table = table.drop_columns("features")
                tables.append(table)
                start += size
        rest = pa.concat_tables(tables)
        return Samples(
            features=values,
            present=_unlist(rest["present"]),
            target=self._targets(rest["target"]) if kind == "labeled" else np.empty((len(values), 0)),
            recording=rest["recording"].to_numpy(),
            time_ns=rest["time_ns"].to_numpy(),
        )

    def _read(self, part: Part, *, features: bool = True) -> pa.Table:
        path = storage.join(self.folder, part.file)
        data = storage.read_bytes(path) if storage.exists(path) else b""
        if len(data) != part.size or part.crc32 not in (None, zlib.crc32(data)):
            raise DamagedError(f"{path}: missing, cut short or altered. Delete {self.folder} and run again.")
        file = pq.ParquetFile(pa.BufferReader(data))
        return file.read([name for name in file.schema_arrow.names if features or name != "features"])

    def _targets(self, column: pa.ChunkedArray) -> np.ndarray:
        target = self.manifest.target
        if target.kind == "regression":
            return _unlist(column)
        numbers = column.to_numpy().copy()
        if target.kind == "classes":
            return numbers
        pictures, start = paging.allocate((len(numbers), *target.shape), np.uint8), 0
        for part in self.manifest.parts:
            if part.kind == "pictures":
                rows = np.flatnonzero((start <= numbers) & (numbers < start + part.rows))
                if len(rows):
                    pictures[rows] = _unblob(self._read(part)["pixels"], "u1", target.shape)[numbers[rows] - start]
                start += part.rows
        return pictures


def _count(table: pa.Table) -> Iterator[tuple[int, str, int, int]]:
    stations = _unlist(table["present"]).sum(axis=1)
    for fold in range(len(table["split"][0])):
        rows = pa.table({"split": pc.list_element(table["split"], fold), "stations": stations})
        for group in rows.group_by(["split", "stations"], use_threads=False).aggregate([([], "count_all")]).to_pylist():
            yield fold, group["split"], group["stations"], group["count_all"]


def _lists(values: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.shape[1])


def _unlist(column: pa.ChunkedArray) -> np.ndarray:
    return pc.list_flatten(column).to_numpy().reshape(len(column), -1).copy()


def _blobs(values: np.ndarray) -> pa.Array:
    """One binary value a row. Parquet copies these whole, where it would encode a list number by number."""
    kind = pa.binary(math.prod(values.shape[1:]) * values.itemsize)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(np.ascontiguousarray(values))])


def _unblob(column: pa.ChunkedArray, dtype: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = column.combine_chunks()
    return np.frombuffer(array.buffers()[1], dtype).reshape(-1, *shape)[array.offset :][: len(array)]
