"""Frames to clips (section 3.2 of the Wi-CSNet paper): a fixed length, averaging, and wavelet compression.

Frames are float32 (time, antennas, subcarriers). A clip is (channels, time, subcarriers).
"""

import numpy as np
import pywt

from csiray.config.clips import ClipConfig
from csiray.features.motion import change, motion
from csiray.features.windows import NS_PER_S

_WAVELET = pywt.Wavelet("db4")
# Equation 4, L_out = (L_in + 7) // 2, holds for this mode. "periodization" would give exactly half.
_PADDING = "periodic"
# Between frames that are closer than this share of a clip, a station still counts as heard.
_BRIDGED_SHARE = 0.1
_MOTION_SUBCARRIERS = 4


def first_frame(frames: int, config: ClipConfig) -> int:
    """Where the clip starts in a trial of this many frames."""
    spare = max(frames - config.length, 0)
    return {"start": 0, "middle": spare // 2, "end": spare}[config.keep]


def is_long_enough(frames: int, config: ClipConfig) -> bool:
    return frames >= config.min_share * config.length


def fit_length(frames: np.ndarray, config: ClipConfig) -> np.ndarray:
    """Cut a long trial. A short one holds its last frame, which adds no movement as mirroring would."""
    rows = first_frame(len(frames), config) + np.arange(config.length)
    return frames[np.minimum(rows, len(frames) - 1)]


def compression_steps(frames: np.ndarray, config: ClipConfig) -> dict[str, np.ndarray]:
    """A trial at each step that applies, in order: `raw`, `decimated`, `averaged`, `dwt1`, `dwt2` and on."""
    frames = fit_length(frames, config).astype(np.float32, copy=False)
    steps = {"raw": frames}
    if config.decimate > 1:
        steps["decimated"] = frames = frames[:: config.decimate]
    if config.average > 1:
        whole = len(frames) // config.average * config.average
        steps["averaged"] = frames = frames[:whole].reshape(-1, config.average, *frames.shape[1:]).mean(axis=1)
    for level in range(1, config.dwt_levels + 1):
        steps[f"dwt{level}"] = frames = pywt.dwt(frames, _WAVELET, _PADDING, axis=0)[0]
    return steps


def make_clip(frames: np.ndarray, config: ClipConfig) -> np.ndarray:
    """A trial of any length as a clip."""
    steps = list(compression_steps(frames, config).values())
    features, raw, compressed = config.features or ("amplitude",), steps[0], steps[-1]
    maps = [compressed] * ("amplitude" in features)
    if "change" in features:
        maps.append(change(compressed))
    if "motion" in features:
        maps += motion(raw, len(compressed))
    group = config.subcarrier_average or (_MOTION_SUBCARRIERS if "motion" in features else 1)
    if group > 1:
        starts = np.arange(0, raw.shape[2], group)
        sizes = np.diff(starts, append=raw.shape[2]).astype(np.float32)
        maps = [np.add.reduceat(values, starts, axis=2) / sizes for values in maps]
    if config.channels == "antennas":
        return np.concatenate(maps, axis=1).transpose(1, 0, 2)
    side_by_side = np.stack(maps).reshape(len(maps), len(compressed), -1)
    return side_by_side if config.channels == "one" else side_by_side.repeat(3, axis=0)


def clip_shape(antennas: int, subcarriers: int, config: ClipConfig) -> tuple[int, ...]:
    return make_clip(np.zeros((1, antennas, subcarriers), np.float32), config).shape


def frames_ns(frames: np.ndarray | float, rate_hz: float) -> np.ndarray:
    """How long these numbers of frames last."""
    return np.rint(np.multiply(frames, NS_PER_S / rate_hz)).astype(np.int64)


def resample(time_ns: np.ndarray, frames: np.ndarray, edges_ns: np.ndarray) -> tuple[np.ndarray, float]:
    """Irregular frames on a regular grid, and the share of the grid that they cover.

    Step i is the mean of the frames in [edges[i], edges[i + 1]), which filters as it lowers the rate. An
    empty step is interpolated. No frame outside the edges is used, so clips that do not overlap share none.
    """
    bounds = np.searchsorted(time_ns, edges_ns)
    counts, steps = np.diff(bounds), np.arange(len(edges_ns) - 1)
    filled = np.flatnonzero(counts)
    if not len(filled):
        return np.zeros((len(steps), *frames.shape[1:]), np.float32), 0.0
    means = np.add.reduceat(frames[: bounds[-1]], bounds[filled], axis=0)
    means /= counts[filled, None, None]
    position = np.interp(steps, filled, np.arange(len(filled)))
    before = position.astype(int)
    weight = (position - before).astype(np.float32)[:, None, None]
    regular = means[before] + weight * (means[np.minimum(before + 1, len(filled) - 1)] - means[before])
    holes = np.diff(filled, prepend=-1, append=len(steps)) - 1
    return regular, 1 - holes[holes > _BRIDGED_SHARE * len(steps)].sum() / len(steps)


def sliding_starts(frames: int, config: ClipConfig) -> np.ndarray:
    """The first frame of each clip that fits into a long recording."""
    return np.arange(0, frames - config.length + 1, stride_of(config))


def stride_of(config: ClipConfig) -> int:
    return config.stride or max(config.length // 2, 1)


def majority_classes(classes: np.ndarray, starts: np.ndarray, config: ClipConfig) -> np.ndarray:
    """Each clip's class number, from each frame's. Both are -1 where there is none."""
    winners = np.full(len(starts), -1)
    for number in np.unique(classes[classes >= 0]):
        seen = np.concatenate([[0], np.cumsum(classes == number)])
        winners[(seen[starts + config.length] - seen[starts]) / config.length > config.majority] = number
    return winners
