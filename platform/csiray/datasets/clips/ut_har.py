"""UT-HAR (Yousefi et al.): the raw recordings, and the windows that SenseFi distributes."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from csiray import storage
from csiray.captures.origin import Origin
from csiray.datasets.clips.loader import Loader, as_frames, contents
from csiray.datasets.labels import class_numbers, distinct_classes
from csiray.datasets.recordings import Recording
from csiray.errors import InputError
from csiray.features.clips import majority_classes, sliding_starts

_ANTENNAS = 3
_AMPLITUDES = 90
_COLUMNS = 1 + 2 * _AMPLITUDES
_NAME = re.compile(
    r"input_(?:\d{6}_(?P<named>(?P<person>[^_/]+)_[^_/]+_\d+)|(?P<dated>[^_/]+_(?P<day>\d{6})_\d+_\d+))\.csv"
    r"(?=\?|$)"
)


class _Amplitudes(Loader):
    def frames(self, trial: np.ndarray, name: str) -> np.ndarray:
        """From rows of 90 amplitudes, alone or between the time and the phases."""
        if trial.shape[1:] not in ((_AMPLITUDES,), (_COLUMNS,)):
            raise InputError(f"{name}: has shape {trial.shape}, and UT-HAR's rows have 90 or 181 values.")
        first = int(trial.shape[1] == _COLUMNS)
        return as_frames(trial[:, first : first + _AMPLITUDES], _ANTENNAS, name)


class RawUTHAR(_Amplitudes):
    """`input_*.csv`, each with an `annotation_*.csv` that has a word for each of its rows."""

    slides = True

    def describe(self, recording: Recording) -> Recording:
        """The `subject` is the person where the name has one, and otherwise the day."""
        path = recording.captures[0].path
        if not (match := _NAME.search(path)):
            raise InputError(
                f"{path}: is not named like input_161219_<person>_bed_1.csv or input_bed_170308_1405_01.csv. "
                "Rename it, or leave it out of data.captures."
            )
        name = match["named"] or match["dated"]
        # Folds take neighbours in natural order. With the take's number first, each fold gets every class.
        fields = {
            "subject": match["person"] or match["day"],
            "recording": f"{name.rpartition('_')[2]}/{name}",
        }
        labels_path = f"{path[: match.start()]}annotation_{name}.csv{path[match.end() :]}"
        return replace(recording, fields=fields | recording.fields, labels_path=labels_path)

    def trials(self, file: Origin) -> Sequence[np.ndarray]:
        [rows] = super().trials(file)
        return [rows[start : start + self.clip.length] for start in sliding_starts(len(rows), self.clip)]

    def classes(self, recording: Recording) -> Sequence[str | None]:
        text = storage.read_bytes(str(recording.labels_path)).decode("utf-8-sig", "replace")
        words = [line.partition(",")[0].strip('" ') for line in text.rstrip().splitlines()]
        names = distinct_classes(["", *words])
        # The empty name sorts first, so rows without a word get -1.
        numbers = class_numbers(words, names) - 1
        winners = majority_classes(numbers, sliding_starts(len(words), self.clip), self.clip)
        return [names[winner + 1] or None for winner in winners]


class SenseFiUTHAR(_Amplitudes):
    """`data/X_<part>.csv` and `label/y_<part>.csv`, which are NumPy files in spite of their names."""

    overlap_unknown = True

    def describe(self, recording: Recording) -> Recording:
        path = recording.captures[0].path
        labels_path, found = re.subn(r"data/X_(?=[^/?]+(\?|$))", "label/y_", path, count=1)
        if not found:
            raise InputError(f"{path}: is not named like data/X_train.csv. Leave it out of data.captures.")
        return replace(recording, labels_path=labels_path)

    def trials(self, file: Origin) -> Sequence[np.ndarray]:
        windows = _load(file)
        return list(windows) if windows.ndim == 3 else [windows]

    def classes(self, recording: Recording) -> Sequence[str | None]:
        numbers = _load(Origin(str(recording.labels_path)))
        if numbers.size != len(numbers) or numbers.dtype.kind not in "iuf":
            raise InputError(f"{recording.labels_path}: is not a class number for each window. Download it again.")
        return [f"{number:g}" for number in numbers.ravel()]


def _load(file: Origin) -> np.ndarray:
    data = contents(file)
    try:
        return np.atleast_1d(np.lib.format.read_array(data))
    except ValueError as error:
        raise InputError(f"{file.name}: is not a NumPy file as SenseFi's are ({error}). Download it again.") from None
