"""Arrays saved by MATLAB or NumPy, and tables of numbers, recognised by content. Nothing is unpickled."""

import io
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa

from csiray.captures import tables
from csiray.captures.origin import Input, Origin, open_plain
from csiray.errors import InputError

_HEAD_BYTES = 1 << 20
Variables = dict[str, np.ndarray]


def _is_numeric(array: np.ndarray) -> bool:
    return array.dtype.kind in "biufc"


def _by_number(names: list[str]) -> list[str]:
    """Names that differ only in a last number, in its order. Sorted as text, amp_10 would come before amp_2."""
    stems = {name.rstrip("0123456789") for name in names}
    if len(stems) != 1 or (stem := stems.pop()) in names or stem.endswith("-"):
        return names
    return sorted(names, key=lambda name: int(name[len(stem) :]))


@dataclass(frozen=True)
class Container:
    """A file's variables, or a table's columns, by name."""

    variables: Variables
    is_table: bool

    def name_of(self, wanted: str | int) -> str:
        """The variable of this name in any letter case, or the column at this position."""
        names = list(self.variables)
        if wanted in names:
            return str(wanted)
        if isinstance(wanted, int) and -len(names) <= wanted < len(names):
            return names[wanted]
        if len(alike := [name for name in names if name.lower() == str(wanted).lower()]) == 1:
            return alike[0]
        raise InputError(f"has no {'column' if self.is_table else 'variable'} {wanted!r}. {self._choices()}")

    def select(self, variable: str | None, without: Collection[str | None] = ()) -> np.ndarray:
        """One variable, or table columns side by side. `without` names those that are not CSI."""
        others = {name: array for name, array in self.variables.items() if name not in without}
        if variable is None:
            names = _by_number(self._default(others))
        elif self.is_table and (span := re.fullmatch(r"(-?\d*):(-?\d*)", variable)):
            names = list(self.variables)[slice(*(int(end) if end else None for end in span.groups()))]
        elif self.is_table and variable not in self.variables and re.search(r"[*?]", variable):
            names = _by_number([name for name in others if fnmatchcase(name.lower(), variable.lower())])
        else:
            names = [self.name_of(variable)]
        if not names:
            raise InputError(f"has no numbers under {variable or 'any name'!r}. {self._choices()}")
        for name in names:
            if not _is_numeric(self.variables[name]):
                raise InputError(f"{name!r} is not a plain array of numbers. {self._choices()}")
        chosen = [self.variables[name] for name in names]
        if len({array.shape for array in chosen}) > 1:
            raise InputError(f"the columns {variable!r} differ in shape. {self._choices()}")
        return chosen[0] if len(chosen) == 1 else np.stack(chosen, axis=1)

    def _default(self, variables: Variables) -> list[str]:
        numeric = {name: array for name, array in variables.items() if _is_numeric(array)}
        matrices = [name for name, array in numeric.items() if sum(size > 1 for size in array.shape) > 1]
        if self.is_table and not matrices:
            # Text columns stay in, so that one bad cell is an error and not a missing subcarrier.
            return [name for name, array in variables.items() if array.dtype.kind != "M"]
        if len(matrices or numeric) > 1:
            raise InputError(f"holds several arrays. {self._choices()}")
        return matrices or list(numeric)

    def _choices(self) -> str:
        listed = [f"{name} {array.shape}" for name, array in self.variables.items()]
        shown = ", ".join(listed if len(listed) <= 12 else [*listed[:8], "...", listed[-1]])
        ways = ", by name, pattern (amp_*) or positions (1:91)" if self.is_table else ""
        return f"It holds {shown or 'nothing'}. Choose with `variable`{ways}."


def _numpy(file: pa.NativeFile) -> Variables:
    loaded = np.load(io.BytesIO(file.read()), allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"array": loaded}
    variables = {}
    for name in loaded.files:
        try:
            variables[name] = loaded[name]
        except ValueError:
            # An object array, which is a pickle. The file's other arrays are still of use.
            variables[name] = np.empty(0, object)
    if not any(isinstance(array, np.ndarray) for array in variables.values()):
        raise InputError("is a zip archive without NumPy arrays. Unpack it and name the files inside.")
    return {name: array for name, array in variables.items() if isinstance(array, np.ndarray)}


def _matlab(file: pa.NativeFile) -> Variables:
    from scipy.io import loadmat

    loaded = loadmat(io.BytesIO(file.read()))
    return {name: array for name, array in loaded.items() if isinstance(array, np.ndarray) and name[:2] != "__"}


def _hdf5(file: pa.NativeFile) -> Variables:
    import h5py

    variables = {}
    from_matlab = file.read_at(6, 0) == b"MATLAB"

    def collect(name: str, node: object) -> None:
        if isinstance(node, h5py.Dataset) and not name.startswith("#"):
            array = np.asarray(node[()])
            if array.dtype.names == ("real", "imag"):
                array = array["real"] + 1j * array["imag"]
            # MATLAB stores column by column, so HDF5 sees its axes reversed.
            variables[name] = array.T if from_matlab else array

    with h5py.File(io.BytesIO(file.read_at(file.size(), 0))) as content:
        content.visititems(collect)
    return variables


_BY_MAGIC: dict[bytes, Callable[[pa.NativeFile], Variables]] = {
    rb"\x93NUMPY|PK\x03\x04": _numpy,
    rb"MATLAB 7\.3|\x89HDF": _hdf5,
    rb"MATLAB 5\.0": _matlab,
    rb"PAR1": tables.read_parquet,
}


def has_magic(head: bytes) -> bool:
    return any(re.match(magic, head) for magic in _BY_MAGIC)


def load(file: pa.NativeFile) -> Container:
    head = file.read_at(_HEAD_BYTES, 0)
    file.seek(0)
    loader = next((loader for magic, loader in _BY_MAGIC.items() if re.match(magic, head)), None)
    try:
        if loader:
            return Container(loader(file), is_table=loader is tables.read_parquet)
        if form := tables.sniff(head):
            return Container(tables.read_text(file, form), is_table=True)
    except InputError:
        raise
    # On a damaged file these libraries raise errors of nearly every class.
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"cannot be read as plain numbers ({cause}). Repair it or save it again.") from error
    raise InputError("is no array or table. Use .mat, .npy, .npz, HDF5, Parquet, or a CSV file of numbers.")


def read_array(path: Input, variable: str | None = None) -> np.ndarray:
    """The file's only matrix, or the one named, with its axes and type as saved.

    A table gives (rows, columns). Its `variable` is a column's name, a pattern such as `amp_*`, or positions
    such as `1:91`.
    """
    with open_plain(Origin.of(path)) as file:
        return load(file).select(variable)
