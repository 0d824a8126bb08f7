"""What a user can say about a capture that its bytes do not."""

import math
from dataclasses import dataclass

from csiray.errors import InputError

# In the order of the type field of an 802.11 frame.
FRAME_TYPES = ("management", "control", "data")
NS_PER_UNIT = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


@dataclass(frozen=True)
class Options:
    """Attributes:
    format: a reader's name, or the import path `package.module:READER`. By default the content decides.
    chip: the Nexmon chip, where its id is not a known one.
    frame_types: the kinds of frame to keep, where the format tells.
    variable: the array, or the table columns, that hold the CSI.
    axes: the meaning of each axis of that array.
    time: the variable or column (by name or position) that holds the times.
    time_unit: the unit of numeric times.
    rate_hz: the frame rate of an array that has no times.
    """

    format: str | None = None
    chip: str | None = None
    frame_types: tuple[str, ...] | None = None
    variable: str | None = None
    axes: tuple[str, ...] | None = None
    time: str | int | None = None
    time_unit: str | None = None
    rate_hz: float | None = None

    def __post_init__(self) -> None:
        # Lists come from JSON and YAML, and could not be hashed.
        for name in ("frame_types", "axes"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
        for kind in self.frame_types or ():
            if kind not in FRAME_TYPES:
                raise InputError(f"frame_types: {kind!r} is unknown. Use {', '.join(FRAME_TYPES)}.")
        if self.time_unit is not None and self.time_unit not in NS_PER_UNIT:
            raise InputError(f"time_unit: {self.time_unit!r} is unknown. Use {', '.join(NS_PER_UNIT)}.")
        if self.rate_hz is not None and not 0 < self.rate_hz < math.inf:
            raise InputError(f"rate_hz: {self.rate_hz} is no rate. Give the frames per second, above 0.")


DEFAULTS = Options()
