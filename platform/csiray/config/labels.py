"""`data.labels`: where the ground truth is and how to read it."""

import datetime
from typing import Literal, Self

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from csiray.config.section import Section

Column = int | str


class PicturesConfig(Section):
    size: tuple[PositiveInt, PositiveInt] = (64, 128)
    """Height and width to which each picture is resized."""
    crop: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None
    """Left, top, right and bottom of the region to keep, in the original's pixels."""

    @model_validator(mode="after")
    def _check_crop(self) -> Self:
        if self.crop and (self.crop[0] >= self.crop[2] or self.crop[1] >= self.crop[3]):
            raise ValueError("`crop` is left, top, right, bottom, with left < right and top < bottom")
        return self


class LabelsConfig(Section):
    path: str
    """A table, or a folder of pictures, below `data.root`. It may use the fields of `data.captures`."""
    time: Column | None = None
    """The time column, or the column where an interval starts, by name or by position from 0."""
    end: Column | None = None
    """The column where an interval ends."""
    targets: dict[str, Column] | list[str] | None = None
    """The numeric columns to predict: their names, or a new name for each name or position."""
    classes: Column | None = None
    """The column that holds a class."""
    rows: Literal["samples", "changes"] | None = None
    """Whether a row describes its own instant, or holds until the next row. Needed where that is unclear."""
    pictures: PicturesConfig | None = None
    """How to crop and resize, when `path` is a folder of pictures named by their time."""
    max_gap_s: PositiveFloat | None = None
    """A window further than this from every label is unlabelled. By default 1.5 times their usual spacing."""
    offset_s: float = 0.0
    """Added to the labels' times to put them on the captures' clock."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    """The unit of times that are numbers. By default from the column's name, or the size of a Unix time."""
    timezone: str | None = None
    """The zone of dates that name none, such as `Europe/Berlin`, `+09:00` or `UTC`. It is never assumed."""
    date: datetime.date | None = None
    """The day, such as `2024-03-05`, of a table that has only times of day."""
    date_format: str | None = None
    """A `strptime` format such as `%d/%m/%Y %H:%M:%S.%f`, for dates that can be read in several ways."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a table whose numbers all look like 1,234."""
    encoding: str | None = None
    """The encoding of a text table, such as `cp1252`. By default UTF-8, or UTF-16 after its byte-order mark."""
    sheet: str | None = None
    """The sheet to read, in a workbook that has several tables."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if sum(kind is not None for kind in (self.targets, self.classes, self.pictures)) > 1:
            raise ValueError("set only one of `targets`, `classes` and `pictures`")
        if self.targets is not None and not self.targets:
            raise ValueError("`targets` needs at least one column")
        return self
