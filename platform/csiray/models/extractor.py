"""Feature extractors: scaled features and presence to one embedding a sample."""

import torch
from torch import Tensor, nn

from csiray.models.base import FromPresent, Model
from csiray.models.blocks import blocks


def hide(values: Tensor, present: Tensor) -> Tensor:
    """Zero the stations of (samples, stations, ...) that are not present."""
    return values * present[(..., *[None] * (values.ndim - 2))].to(values.dtype)


class Concatenation(Model):
    """No learning: the stations' features side by side, and with `flags` which are present."""

    def __init__(self, stations: int, features: int, *, flags: bool) -> None:
        super().__init__()
        self.flags = flags
        self.width = stations * (features + flags)

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        joined = hide(features, present).flatten(1)
        return torch.cat([joined, present.to(joined.dtype)], dim=1) if self.flags else joined


class Extractor(Model):
    """Station encoders and the aggregator (equations 8 to 11 and 20).

    With `zeros`, a missing station enters its encoder as zeros, as in the paper. Otherwise its embedding is
    zero, as it is in pre-training, and the aggregator is told that it is missing.
    """

    def __init__(
        self, encoder: nn.Module, stations: int, width: int, depth: int, dropout: float, *, zeros: bool
    ) -> None:
        super().__init__()
        self.zeros = zeros
        self.width = width
        self.encoder = encoder
        self.join = Concatenation(stations, int(encoder.width), flags=not zeros)  # type: ignore[arg-type]
        self.aggregator = blocks(self.join.width, width, depth, dropout)

    def aggregate(self, embeddings: Tensor, visible: Tensor) -> Tensor:
        return self.aggregator(self.join(embeddings, visible))

    def encode(self, features: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """The stations' embeddings, and which of them the aggregator may see."""
        return self.encoder(hide(features, present)), present | self.zeros

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        return self.aggregate(*self.encode(features, present))

    def over_subsets(self, features: Tensor) -> FromPresent:
        """The aggregator's first layer is a sum over stations, so each station's term is computed once."""
        first, rest = self.aggregator[0], self.aggregator[1:]
        assert isinstance(first, nn.Linear)
        embeddings = self.encoder(features)
        stations, size = embeddings.shape[1:]
        weight = first.weight[:, : stations * size].unflatten(1, (stations, size))
        terms = torch.einsum("nsq,wsq->nsw", embeddings, weight)
        base: Tensor = first.bias
        if self.zeros:
            absent = torch.einsum("sq,wsq->sw", self.encoder(torch.zeros_like(features[:1]))[0], weight)
            terms, base = terms - absent, base + absent.sum(dim=0)
        else:
            terms = terms + first.weight[:, stations * size :].T
        terms = terms.contiguous()
        return lambda present: rest(base + torch.bmm(present[:, None].to(terms.dtype), terms)[:, 0])
