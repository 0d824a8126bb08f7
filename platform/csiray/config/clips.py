"""`data.clip`: how a stretch of frames becomes the input of an activity model."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from csiray.config.section import Section


class ClipConfig(Section):
    length: PositiveInt
    """Frames in a clip, before it is compressed."""
    decimate: PositiveInt = 1
    """Keep one frame in this many."""
    average: PositiveInt = 1
    """Neighbouring frames averaged into one."""
    dwt_levels: Annotated[int, Field(ge=0, le=16)] = 2
    """Levels of the db4 wavelet transform, each of which about halves the time axis."""
    features: Annotated[tuple[Literal["amplitude", "change", "motion"], ...], Field(min_length=1)] | None = None
    """`amplitude` is the paper's input, `change` is that without the static channel, and `motion` is ten maps of
    the energy of movement at five speeds. By default `change` and `motion`, or under `protocol: paper`
    `amplitude`."""
    subcarrier_average: PositiveInt | None = None
    """Neighbouring subcarriers averaged into one. By default 4 with `motion`, whose maps are smooth, and else 1."""
    channels: Literal["antennas", "one", "copies"] = "antennas"
    """A channel for each antenna; one channel with the antennas side by side; or three copies of that."""
    antennas: PositiveInt | None = None
    """For arrays with no antenna axis: how many antennas lie one after another along the subcarrier axis."""
    loader: str | None = None
    """For a public data set with a layout of its own: `hhi`, `ut_har`, `sensefi`, or `module:NAME`."""
    keep: Literal["start", "middle", "end"] = "start"
    """The part to keep of a trial that is longer than `length`."""
    min_share: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The share of a clip that a station's frames must cover for it to be present."""
    rate_hz: PositiveFloat | None = None
    """Resample to this rate. By default trials keep their frames, and long recordings their mean rate."""
    stride: PositiveInt | None = None
    """In a long recording, frames from one clip to the next. By default half of `length`."""
    majority: Annotated[float, Field(ge=0.5, lt=1)] = 0.6
    """In a long recording, a clip has the class that holds more than this share of it, or is left out."""
    ignore: tuple[str, ...] = ()
    """Classes to leave out."""

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if self.length < self.decimate * self.average:
            raise ValueError("`length` must be at least `decimate` times `average`")
        return self
