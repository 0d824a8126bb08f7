"""The table of loaders, and which data need one."""

from csiray.config.clips import ClipConfig
from csiray.config.data import ArrayConfig, DataConfig
from csiray.datasets.clips.hhi import HHI
from csiray.datasets.clips.loader import Loader
from csiray.datasets.clips.ut_har import RawUTHAR, SenseFiUTHAR
from csiray.datasets.recordings import Recording
from csiray.plugins import lookup

LOADERS: dict[str, type[Loader]] = {"array": Loader, "hhi": HHI, "sensefi": SenseFiUTHAR, "ut_har": RawUTHAR}


def make_loader(array: ArrayConfig | None, clip: ClipConfig) -> Loader:
    return lookup(LOADERS, clip.loader or "array", "loader")(array or ArrayConfig(), clip)


def find_loader(data: DataConfig, recordings: list[Recording]) -> Loader | None:
    """None where frames are placed by their times, which is the capture readers' job even for an array."""
    assert data.clip is not None
    timed = data.labels or data.clip.rate_hz or (data.array and data.array.time is not None)
    suffix = recordings[0].captures[0].path.partition("?")[0].rpartition(".")[2].lower()
    plain = data.array is not None or suffix in ("mat", "npy", "npz", "h5", "parquet")
    return make_loader(data.array, data.clip) if data.clip.loader or (plain and not timed) else None
