"""Class names, which are the same whatever their letter case and spacing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from csiray.datasets.recordings import natural_order
from csiray.errors import InputError


def class_key(name: str) -> str:
    return " ".join(name.split()).casefold()


def distinct_classes(names: Iterable[str]) -> tuple[str, ...]:
    """The classes in natural order. One that is spelled in several ways is given in lower case."""
    spellings: defaultdict[str, set[str]] = defaultdict(set)
    for name in set(names):
        spellings[class_key(name)].add(" ".join(name.split()))
    ordered = sorted(sorted(spellings), key=natural_order)
    return tuple(spellings[key].pop() if len(spellings[key]) == 1 else key for key in ordered)


def class_numbers(names: Iterable[str], classes: Sequence[str]) -> np.ndarray:
    """The position in `classes` of each name, as int64."""
    numbers = {class_key(name): number for number, name in enumerate(classes)}
    try:
        return np.array([numbers[class_key(name)] for name in names], np.int64)
    except KeyError as error:
        raise InputError(f"The class {error} is not one of: {', '.join(classes)}.") from None
