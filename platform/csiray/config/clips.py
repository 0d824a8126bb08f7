"""`data.clip`: how a stretch of frames becomes the input of an activity model."""

from pydantic import NonNegativeInt, PositiveInt

from csiray.config.section import Section


class ClipConfig(Section):
    length: PositiveInt
    """Frames in a clip, before averaging."""
    average: PositiveInt = 1
    """Neighbouring frames averaged into one."""
    dwt_levels: NonNegativeInt = 2
    """Levels of the db4 wavelet transform, each of which about halves the time axis."""
