"""Whole window models, assembled from a scaler, an extractor, a head and an output."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from csiray.models.base import FromPresent, Model
from csiray.models.blocks import NORM_EPS, Dropout
from csiray.models.extractor import Extractor
from csiray.models.outputs import Output
from csiray.models.scaler import Scaler


class Constant(Model):
    def __init__(self, output: Output) -> None:
        super().__init__()
        self.output = output

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        return self.output(features.new_zeros(len(features), *self.output.center.shape))


class Sensor(Model):
    """`output` is None for a head that gives predictions by itself, as a forest does."""

    def __init__(self, scaler: Scaler, extractor: Model, head: nn.Module, output: Output | None) -> None:
        super().__init__()
        self.scaler = scaler
        self.extractor = extractor
        self.head = head
        self.output = output

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        return self._predict(self.extractor(self.scaler(features), present))

    def over_subsets(self, features: Tensor) -> FromPresent:
        embed = self.extractor.over_subsets(self.scaler(features))
        return lambda present: self._predict(embed(present))

    def _predict(self, embedding: Tensor) -> Tensor:
        raw = self.head(embedding)
        return raw if self.output is None else self.output(raw)


class Ensemble(Model):
    """One model a station, averaged over the stations that are present."""

    def __init__(self, members: Iterable[Model]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        return self.over_subsets(features)(present)

    def over_subsets(self, features: Tensor) -> FromPresent:
        alone = torch.ones(len(features), 1, dtype=torch.bool, device=features.device)
        each = torch.stack([member(features[:, [at]], alone) for at, member in enumerate(self.members)], dim=1)

        def average(present: Tensor) -> Tensor:
            weights = present.to(each.dtype)
            return torch.einsum("ns,ns...->n...", weights / weights.sum(dim=1, keepdim=True), each)

        return average


class Autoencoder(Model):
    """The extractor, and a shallower decoder back to every station's scaled features."""

    def __init__(self, extractor: Extractor, stations: int, features: int, dropout: float) -> None:
        super().__init__()
        width = extractor.width
        self.extractor = extractor
        self.decoder = nn.Sequential(
            nn.Linear(width, width),
            nn.ReLU(),
            nn.BatchNorm1d(width, eps=NORM_EPS),
            Dropout(dropout),
            nn.Linear(width, stations * features),
            nn.Unflatten(1, (stations, features)),
        )

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        return self.decoder(self.extractor(features, present))


class Inpainting(Model):
    """Fills in missing stations with a frozen autoencoder, for an extractor that expects all of them."""

    def __init__(self, autoencoder: Autoencoder, extractor: Model) -> None:
        super().__init__()
        self.autoencoder = autoencoder.requires_grad_(False)
        self.extractor = extractor

    def train(self, mode: bool = True) -> "Inpainting":
        super().train(mode)
        self.autoencoder.eval()
        return self

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        filled = torch.where(present[..., None], features, self.autoencoder(features, present))
        return self.extractor(filled, torch.ones_like(present))
