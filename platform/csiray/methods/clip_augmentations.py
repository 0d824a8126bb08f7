"""Augmentations of clips, (batch, channels, time, subcarriers).

Each returns a new tensor on the clips' device. Every sample has its own draws, taken from a CPU generator,
so a seed gives the same result on any device. To be independent of the number of workers, augment the global
batch and then take a worker's share.
"""

import math

import torch
from torch import Tensor

from csiray.config.params import ClipParams


def augment_clips(clips: Tensor, params: ClipParams, change: slice, generator: torch.Generator) -> Tensor:
    """All that `params` asks for, on (batch, stations, channels, time, subcarriers). Stations stay in step.

    `change` names the channels that hold the amplitudes' change.
    """
    stacked = clips.flatten(1, 2)
    if params.shift or params.stretch:
        stacked = time_warp(stacked, generator, params.shift, params.stretch)
    if params.gain:
        stacked = random_gain(stacked, generator, params.gain)
    if params.erasing:
        stacked = random_erasing(stacked, generator, params.erasing)
    if params.mirror:
        stacked = random_mirror(stacked, generator, params.mirror)
    if params.invert:
        signed = torch.zeros(clips.shape[1:3], dtype=torch.bool, device=clips.device)
        signed[:, change] = True
        stacked = random_sign(stacked, generator, params.invert, signed.flatten())
    return stacked.unflatten(1, clips.shape[1:3])


def random_erasing(
    clips: Tensor,
    generator: torch.Generator,
    probability: float = 0.5,
    area: tuple[float, float] = (0.02, 0.33),
    aspect: tuple[float, float] = (0.3, 3.3),
) -> Tensor:
    """Zero one rectangle in all channels (Zhong et al., 2020), Wi-CSNet's only augmentation.

    `area` is the range of the share of a clip that is erased; `aspect` that of time steps over subcarriers,
    drawn on a log scale. A rectangle too long for one axis grows along the other, so that narrow clips lose
    the same share as square ones.
    """
    _, _, times, subcarriers = clips.shape
    chosen, size, shape, top, left = _uniform(clips, generator, 5)
    cells = _between(size, *area) * times * subcarriers
    ratio = _between(shape, math.log(aspect[0]), math.log(aspect[1])).exp()
    height = (cells * ratio).sqrt().maximum(cells / subcarriers).round().clamp(1, times)
    width = (cells / height).round().clamp(1, subcarriers)
    rows = _run(times, height, top) & (chosen < probability)[:, None]
    columns = _run(subcarriers, width, left)
    return clips.masked_fill(rows[:, None, :, None] & columns[:, None, None, :], 0)


def time_warp(clips: Tensor, generator: torch.Generator, shift: float = 0.2, stretch: float = 0.25) -> Tensor:
    """Play each clip earlier or later and faster or slower: people differ in when and how fast they move.

    The shift is up to `shift` of the length, in whole steps. The speed lies between 1 / (1 + stretch) and
    1 + stretch, about the middle of the clip. Past either end the edge frame repeats, as in a still room.
    """
    times = clips.shape[2]
    offset, speed = (_between(draw, -1, 1)[:, None] for draw in _uniform(clips, generator, 2))
    middle = (times - 1) / 2
    steps = torch.arange(times, device=clips.device)
    source = (steps - middle) * (1 + stretch) ** speed + middle + (offset * shift * times).round()
    source = source.clamp(0, times - 1)[:, None, :, None]
    before, after = (clips.gather(2, step.long().expand_as(clips)) for step in (source.floor(), source.ceil()))
    return torch.lerp(before, after, source.frac().to(clips.dtype))


def random_gain(clips: Tensor, generator: torch.Generator, spread: float = 0.3) -> Tensor:
    """Scale each clip by between 1 / (1 + spread) and 1 + spread: bodies disturb the channel more or less."""
    (draw,) = _uniform(clips, generator, 1)
    gain = (1 + spread) ** _between(draw, -1, 1)
    return clips * gain.to(clips.dtype)[:, None, None, None]


def random_mirror(clips: Tensor, generator: torch.Generator, probability: float = 0.5) -> Tensor:
    """Reverse the subcarriers: which of them a movement disturbs depends on where in the room it happens."""
    (draw,) = _uniform(clips, generator, 1)
    return torch.where((draw < probability)[:, None, None, None], clips.flip(3), clips)


def random_sign(clips: Tensor, generator: torch.Generator, probability: float, channels: Tensor) -> Tensor:
    """Negate the boolean `channels`: half a wavelength away, a reflection that raised the amplitude lowers it."""
    (draw,) = _uniform(clips, generator, 1)
    negated = (draw < probability)[:, None] & channels
    return clips * (1 - 2 * negated.to(clips.dtype))[..., None, None]


def _uniform(clips: Tensor, generator: torch.Generator, count: int) -> tuple[Tensor, ...]:
    """`count` vectors of one draw in [0, 1) per clip."""
    draws = torch.rand(len(clips), count, generator=generator)
    return draws.to(clips.device, non_blocking=True).unbind(1)


def _between(draw: Tensor, low: float, high: float) -> Tensor:
    return low + draw * (high - low)


def _run(size: int, lengths: Tensor, draw: Tensor) -> Tensor:
    """A (batch, size) mask with one run of each length, placed by `draw`."""
    start = (draw * (size - lengths + 1)).floor()
    offsets = torch.arange(size, device=lengths.device) - start[:, None]
    return (offsets >= 0) & (offsets < lengths[:, None])
