"""Augmentations of scaled windows: features (samples, stations, features) and presence, to the same."""

from collections.abc import Callable

import torch
from torch import Generator, Tensor

from csiray.config.params import Params

Augmentation = Callable[[Tensor, Tensor, Params, Generator], tuple[Tensor, Tensor]]


def mask_stations(present: Tensor, rate: float, generator: Generator, *, keep_one: bool) -> Tensor:
    """Equations 10 and 19: hide each station independently with probability `rate`.

    With `keep_one`, a sample that would lose all its stations keeps one of them, chosen uniformly.
    """
    draws = torch.rand(present.shape, generator=generator).to(present.device).masked_fill(~present, -1)
    kept = draws >= rate
    return kept | (present & (draws == draws.amax(dim=1, keepdim=True))) if keep_one else kept


def keep_uniform_count(present: Tensor, generator: Generator) -> Tensor:
    """Draw how many stations stay, uniformly from one to all that are present, and then which.

    Independent masking almost never shows a model one station, or all of them.
    """
    draws = torch.rand(len(present), present.shape[1] + 1, generator=generator).to(present.device)
    return _places(draws[:, 1:], present) <= draws[:, :1] * present.sum(dim=1, keepdim=True)


def keep_count(present: Tensor, count: int, generator: Generator) -> Tensor:
    """Draw `count` of the stations that are present, or keep all if they are fewer."""
    return present & (_places(torch.rand(present.shape, generator=generator).to(present.device), present) < count)


def _places(draws: Tensor, present: Tensor) -> Tensor:
    """Each station's place in a random order that has those present first."""
    return draws.masked_fill(~present, 2).argsort(dim=1).argsort(dim=1)


def station_masking(features: Tensor, present: Tensor, params: Params, generator: Generator) -> tuple[Tensor, Tensor]:
    """SMA (equation 18). The model puts its own masked value in place of a station that is not present."""
    keep_one = params.network.missing == "mask"
    return features, mask_stations(present, params.augment.mask_rate, generator, keep_one=keep_one)


def random_erasing(features: Tensor, present: Tensor, params: Params, generator: Generator) -> tuple[Tensor, Tensor]:
    """Section IV-B: zero a run of subcarriers in each station, of one length a sample and in any place."""
    samples, stations, width = features.shape
    least, most = params.augment.erase_span
    length = ((least + (most - least) * torch.rand(samples, 1, 1, generator=generator)) * width).round()
    start = (torch.rand(samples, stations, 1, generator=generator) * (width - length + 1)).floor()
    position = torch.arange(width)
    return features.masked_fill(((position >= start) & (position < start + length)).to(features.device), 0), present


def sometimes(
    augmentation: Augmentation, features: Tensor, present: Tensor, params: Params, generator: Generator
) -> tuple[Tensor, Tensor]:
    """Online augmentation (section V-B): each sample is augmented with `augment.probability`."""
    chosen = (torch.rand(len(features), 1, generator=generator) < params.augment.probability).to(features.device)
    changed, visible = augmentation(features, present, params, generator)
    features = features if changed is features else torch.where(chosen[..., None], changed, features)
    return features, torch.where(chosen, visible, present)
