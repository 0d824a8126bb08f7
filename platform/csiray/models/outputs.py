"""The three tasks: how a head's raw output becomes a prediction, and its loss (equation 21)."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Output(nn.Module):
    """A raw output of zero predicts the training labels' mean, which is the `constant` method."""

    center: Tensor

    def fit(self, target: Tensor) -> None:
        """Take statistics from the training labels."""
        raise NotImplementedError

    def loss(self, raw: Tensor, target: Tensor) -> Tensor:
        """One fp32 loss a sample."""
        raise NotImplementedError


class Regression(Output):
    """Columns share one scale, so the loss is the squared error in the labels' units, up to a factor."""

    scale: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        # float64, since labels such as map coordinates can be far from zero.
        self.register_buffer("center", torch.zeros(shape, dtype=torch.float64))
        self.register_buffer("scale", torch.ones((), dtype=torch.float64))

    def fit(self, target: Tensor) -> None:
        self.center.copy_(target.mean(dim=0))
        self.scale.copy_(target.var(dim=0, correction=0).mean().sqrt().clamp(min=1e-12))

    def standardized(self, target: Tensor) -> Tensor:
        return ((target - self.center) / self.scale).float()

    def loss(self, raw: Tensor, target: Tensor) -> Tensor:
        return (raw.float() - self.standardized(target)).square().mean(dim=1)

    def forward(self, raw: Tensor) -> Tensor:
        return self.center + self.scale * raw.double()


class Classes(Output):
    def __init__(self, shape: tuple[int, ...], label_smoothing: float = 0.0) -> None:
        super().__init__()
        self.label_smoothing = label_smoothing
        self.register_buffer("center", torch.zeros(shape))

    def fit(self, target: Tensor) -> None:
        self.center.copy_((torch.bincount(target, minlength=len(self.center)) + 0.5).log())

    def loss(self, raw: Tensor, target: Tensor) -> Tensor:
        logits = raw.float() + self.center
        return functional.cross_entropy(logits, target, reduction="none", label_smoothing=self.label_smoothing)

    def forward(self, raw: Tensor) -> Tensor:
        return (raw.float() + self.center).softmax(dim=1)


class Pictures(Output):
    """Targets are uint8, and predictions in [0, 1]."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("center", torch.zeros(shape))

    def fit(self, target: Tensor) -> None:
        total = torch.stack([part.sum(dim=0, dtype=torch.float64) for part in target.split(256)]).sum(dim=0)
        self.center.copy_(total / (255 * len(target)))

    def loss(self, raw: Tensor, target: Tensor) -> Tensor:
        return (raw.float() + self.center - target / 255).square().flatten(1).mean(dim=1)

    def forward(self, raw: Tensor) -> Tensor:
        return (raw.float() + self.center).clamp_(0, 1)
