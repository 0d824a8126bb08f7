"""Fusion by evidence: each station says for itself what it sees, and those present are added up."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from csiray.models.base import FromPresent, Model
from csiray.models.blocks import Dropout, StationwiseLinear
from csiray.models.clip_input import EachStation
from csiray.models.outputs import Regression

_FIT_WEIGHT = 5.0
_MOST_CANDIDATES = 20_000


class Evidence(Model):
    """Each station gives (samples, stations, width). A subset's embedding is the sum of its rows.

    Read as log-likelihoods, the sum is a product of experts: a station that is unsure changes little, and one that
    sees two possible places leaves both open for the others to settle. Stations' errors are correlated, so the sum
    is divided by the root of their number.
    """

    def each(self, features: Tensor) -> Tensor:
        raise NotImplementedError

    @staticmethod
    def pool(each: Tensor, present: Tensor) -> Tensor:
        weights = present.to(each.dtype)
        return (each * (weights * weights.sum(dim=1, keepdim=True).rsqrt())[..., None]).sum(dim=1)

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        return self.pool(self.each(features), present)

    def over_subsets(self, features: Tensor) -> FromPresent:
        each = self.each(features)
        # The same as `pool`, without a copy of `each` for every subset.
        return lambda present: torch.bmm(functional.normalize(present.to(each.dtype))[:, None], each)[:, 0]


class WindowEvidence(Evidence):
    """A small network of its own for each station."""

    def __init__(self, stations: int, features: int, hidden: int, width: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.layers = nn.Sequential(
            StationwiseLinear(stations, features, hidden),
            nn.GELU(),
            Dropout(dropout),
            StationwiseLinear(stations, hidden, hidden),
            nn.GELU(),
            StationwiseLinear(stations, hidden, width),
        )

    def each(self, features: Tensor) -> Tensor:
        return self.layers(features.flatten(1)).unflatten(1, (-1, self.width)).float()


class ClipEvidence(Evidence):
    """One encoder for every station's clip, and a last layer of its own for each station."""

    def __init__(self, encoder: EachStation, stations: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.encoder = encoder
        self.last = StationwiseLinear(stations, encoder.width, width)

    def each(self, features: Tensor) -> Tensor:
        return self._evidence(self.encoder(features))

    def each_kept(self, clips: Tensor, kept: Tensor) -> Tensor:
        """`each` from `features[kept]` alone, so that no other station costs time or enters the batch statistics."""
        embeddings = self.encoder(clips[:, None])[:, 0]
        return self._evidence(embeddings.new_zeros(*kept.shape, self.encoder.width).index_put((kept,), embeddings))

    def _evidence(self, embeddings: Tensor) -> Tensor:
        return self.last(embeddings.flatten(1)).unflatten(1, (-1, self.width)).float()


class AnchorMap(Regression):
    """Regression as a probability map over anchors that are spread across the training labels.

    The raw output is a logit an anchor, and the prediction is the map's mean. Unlike a mean and a variance, a map
    can have several peaks, which multipath gives a single station.
    """

    anchors: Tensor

    def __init__(self, shape: tuple[int, ...], anchors: int, blur: float) -> None:
        super().__init__(shape)
        self.blur = blur
        self.register_buffer("anchors", torch.zeros(anchors, *shape))

    def fit(self, target: Tensor) -> None:
        """Each anchor is the label that is farthest from the earlier ones."""
        super().fit(target)
        points = self.standardized(target[:: 1 + len(target) // _MOST_CANDIDATES])
        distance = points.norm(dim=1)
        for anchor in range(len(self.anchors)):
            self.anchors[anchor] = points[distance.argmax()]
            reach = (points - self.anchors[anchor]).norm(dim=1)
            distance = torch.minimum(distance, reach) if anchor else reach

    def loss(self, raw: Tensor, target: Tensor) -> Tensor:
        """Cross-entropy against the blurred label, and the squared error of the map's mean."""
        with torch.autocast(raw.device.type, enabled=False):
            target = self.standardized(target)
            closeness = (2 * target @ self.anchors.T - self.anchors.square().sum(dim=1)) / (2 * self.blur**2)
            # Far anchors' shares would be denormal numbers, which processors handle very slowly.
            blurred = (closeness - closeness.amax(dim=1, keepdim=True)).clamp_(min=-30).softmax(dim=1)
            misfit = (raw.float().softmax(dim=1) @ self.anchors - target).square().mean(dim=1)
            return functional.cross_entropy(raw.float(), blurred, reduction="none") + _FIT_WEIGHT * misfit

    def forward(self, raw: Tensor) -> Tensor:
        return super().forward(raw.float().softmax(dim=1) @ self.anchors)
