"""What a sample's inputs and targets are. Datasets and bundles both store these."""

from typing import Literal

from csiray.config.clips import ClipConfig
from csiray.config.data import WindowConfig
from csiray.config.section import Section
from csiray.datasets.sources import Radio


class InputSpec(Section):
    stations: tuple[str, ...]
    shape: tuple[int, ...]
    """Of one station's input: (features,) for a window, (channels, time, subcarriers) for a clip."""
    radio: Radio | None = None
    """None for clips from plain arrays."""
    window: WindowConfig | None = None
    clip: ClipConfig | None = None
    reader: dict[str, object] = {}
    """For clips from plain arrays, the fields of `data.array`."""


class TargetSpec(Section):
    kind: Literal["regression", "classes", "pictures"]
    names: tuple[str, ...] = ()
    """The target columns, or the classes in the order of their numbers."""
    size: tuple[int, int] | None = None
    """Height and width of a picture."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one prediction: a value a column, a probability a class, or (height, width, 3) in [0, 1]."""
        return (*self.size, 3) if self.size else (len(self.names),)
