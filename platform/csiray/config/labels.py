"""`data.labels`: where the ground truth is and how to read it."""

from pydantic import PositiveFloat, PositiveInt

from csiray.config.section import Section

Column = int | str


class PicturesConfig(Section):
    size: tuple[PositiveInt, PositiveInt] = (64, 128)
    """Height and width to which each picture is resized."""
    crop: tuple[int, int, int, int] | None = None
    """Left, top, right and bottom of the region to keep, in the original's pixels."""


class LabelsConfig(Section):
    path: str
    """A table, or a folder of pictures, below `data.root`. It may use the fields of `data.captures`."""
    time: Column | None = None
    """The time column, by name or position."""
    targets: dict[str, Column] | list[str] | None = None
    """The numeric columns to predict: their names, or a new name for each name or position."""
    classes: Column | None = None
    """The column that holds a class."""
    pictures: PicturesConfig | None = None
    """Set when `path` is a folder of pictures named by their time."""
    max_gap_s: PositiveFloat | None = None
    """A window further than this from every label is unlabelled."""
    offset_s: float = 0.0
    """Added to the labels' times to put them on the captures' clock."""
