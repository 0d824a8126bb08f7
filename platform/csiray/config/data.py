"""`data`: which files make the dataset, and how they are windowed and split."""

import os
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, field_validator, model_validator

from csiray import storage
from csiray.config.clips import ClipConfig
from csiray.config.labels import Column, LabelsConfig
from csiray.config.section import Section
from csiray.errors import InputError

Clock = Literal["host", "device", "first_frame"]
Protocol = Literal["strict", "paper"]
WindowFeature = Literal["amplitude", "deviation", "phase", "delay", "rssi"]


def check_station_names(names: Iterable[str]) -> None:
    """Results and predictions list stations with commas between them."""
    for name in names:
        if "," in name:
            raise InputError(
                f"The station {name!r} has a comma in its name. "
                f"Name every station in data.stations, as in {{door: {name!r}}}, or rename its files."
            )


class SimulateConfig(Section):
    scene: Literal["office", "factory", "activity"]
    """What to simulate."""
    seconds: PositiveFloat | None = None
    """The length of a recording; by default the scene's own."""
    seed: NonNegativeInt = 0
    """Chooses the room, the walks and the noise."""


class ArrayConfig(Section):
    variable: str | None = None
    """The variable that holds the CSI, in a file that has several."""
    axes: tuple[str, ...] | None = None
    """The array's axes in order, from `time`, `antenna` and `subcarrier`."""
    time: Column | None = None
    """The variable or column that holds each frame's time."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    """The unit of `time`."""
    rate_hz: PositiveFloat | None = None
    """Frames a second, for an array with no times."""


class WindowConfig(Section):
    width_s: Annotated[float, Field(gt=0, le=3600)] = 0.5
    """The span of frames that one window averages."""
    labeled_hz: Annotated[float, Field(gt=0, le=10_000)] = 10.0
    """Labelled windows a second."""
    unlabeled_hz: Annotated[NonNegativeFloat, Field(le=10_000)] = 40.0
    """Unlabelled windows a second, taken from the training split for pre-training."""
    align: Literal["center", "causal"] = "center"
    """Whether a window is centred on the instant that it describes, or ends there."""
    features: tuple[WindowFeature, ...] | None = None
    """Groups of features, `amplitude` always among them. By default all for `fusion`, and `amplitude` otherwise."""

    @field_validator("features")
    @classmethod
    def _in_order(cls, groups: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return groups and tuple(group for group in get_args(WindowFeature) if group in (*groups, "amplitude"))


class SplitConfig(Section):
    by: str | None = None
    """`time`, `shuffle` (clips only) or a field of `data.captures`.

    By default `subject` where there is such a field, else `shuffle` for a file per trial, else `time`.
    """
    within: str | None = None
    """A field whose every value is split by itself, so that each is in all three splits."""
    ratios: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (7, 1.5, 1.5)
    """Shares of training, validation and test, in natural order."""
    folds: Annotated[int, Field(ge=2)] | None = None
    """Cross-validate with this many folds, in place of `ratios`."""
    validation: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    """With `folds`, the share of what is not test data that is kept for validation."""


class DataConfig(Section):
    root: str | None = None
    """The folder or URI that holds captures and labels; by default the config's own folder."""
    simulate: SimulateConfig | None = None
    """Without a `root`, simulate the captures into the run folder."""
    captures: str
    """The captures below `root`. A `{field}` or `*` matches within one path part."""
    format: str | None = None
    """The reader, by name or as `module:NAME`; by default it is recognised from the content."""
    chip: str | None = None
    """The Nexmon chip, for a chip id that csiray does not know."""
    array: ArrayConfig | None = None
    """How to read files that are plain arrays or tables."""
    stations: dict[str, str] | list[str] | None = None
    """The stations in order, each by MAC or by its file's `{station}`; as a mapping, with a name for each."""
    transmitters: list[str] | None = None
    """Keep only the frames that these MACs sent."""
    frame_types: tuple[Literal["management", "control", "data"], ...] | None = None
    """Keep only these 802.11 frame types, where the format records them."""
    clock: Clock | None = None
    """`host`, `device` or `first_frame` (each file starts at 0). By default `host` where the files have it."""
    offsets_s: dict[str, float] = {}
    """Added to the times of the files with this `{station}`."""
    labels: LabelsConfig | None = None
    window: WindowConfig = WindowConfig()
    clip: ClipConfig | None = None
    split: SplitConfig = SplitConfig()

    @field_validator("root", mode="before")
    @classmethod
    def _absolute(cls, root: Any) -> Any:
        return storage.absolute(root) if isinstance(root, str | os.PathLike) else root

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        check_station_names(self.stations or ())
        if self.root is None and self.simulate is None:
            raise ValueError("set `root` to the folder that holds the captures")
        if self.labels is None and self.clip is None:
            raise ValueError("set `labels`, or `clip` with a {label} field in `captures`")
        return self
