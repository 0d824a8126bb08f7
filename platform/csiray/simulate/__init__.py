"""A multipath simulator that writes captures in the formats of the real tools, with their labels."""

import math
import re
from collections.abc import Callable
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from csiray import storage
from csiray.errors import InputError
from csiray.simulate import activity, factory, office

__all__ = ["SCENES", "VERSION", "is_simulated", "simulate"]

# Cache keys include this, so raise it whenever the same arguments give different bytes.
VERSION = 2
_RECEIPT = ".simulated"
_BEGUN = ".simulating"


class Scene(NamedTuple):
    write: Callable[[str, float, np.random.Generator], None]
    default_s: float
    shortest_s: float
    files: str
    """A regular expression for the paths that it writes."""


SCENES = {
    "office": Scene(office.write, 1200, 1, r"csi\.csv|positions\.csv"),
    "factory": Scene(factory.write, 1200, 1, r"station\d\.pcap|pictures/.*"),
    "activity": Scene(activity.write, 120, activity.SLOT_S, r"subject\d/(station\d|labels)\.csv"),
}


def is_simulated(folder: str) -> bool:
    """Whether `simulate` has filled this folder. Results from it say so."""
    return storage.exists(storage.join(folder, _RECEIPT))


def simulate(scene: str, out: str, *, seconds: float | None = None, seed: int = 0) -> None:
    """Write the captures and labels of `scene` into the folder or URI `out`.

    `seconds` is the labelled length of each recording. `seed` draws the room, the movements and the noise;
    the same arguments give the same bytes. Only files of an earlier simulation are ever replaced.
    """
    if scene not in SCENES:
        raise InputError(f"There is no scene {scene!r}. Choose one of: {', '.join(SCENES)}.")
    write, default_s, shortest_s, files = SCENES[scene]
    if seconds is None:
        seconds = default_s
    if not isinstance(seconds, Real) or not shortest_s <= seconds < math.inf:
        raise InputError(f"seconds is {seconds!r}. For {scene}, give a finite number from {shortest_s:g} up.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed is {seed!r}. Give a whole number from 0 up.")
    if not out:
        raise InputError("out is empty. Name the folder or URI to write into.")
    try:
        if storage.info(out).is_file:
            raise InputError(f"{out}: is a file. Name a folder to write into.")
        if not is_simulated(out):
            _refuse_to_replace(out, files)
            storage.write_bytes(storage.join(out, _BEGUN), b"")
        write(out, float(seconds), np.random.default_rng(seed))
        storage.write_json(storage.join(out, _RECEIPT), {"scene": scene, "seconds": float(seconds), "seed": int(seed)})
        storage.remove(storage.join(out, _BEGUN))
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error}). Check permissions and free space.") from error


def _refuse_to_replace(out: str, files: str) -> None:
    """Real captures have the same names. Those of a simulation that was interrupted may go."""
    found = storage.walk(out)
    taken = sorted(name for name in found if re.fullmatch(files, name, re.IGNORECASE))
    if taken and _BEGUN not in found:
        raise InputError(f"{out}: holds {taken[0]}, which was not simulated and would be lost. Choose another folder.")
