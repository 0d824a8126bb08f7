"""The VICReg loss as the CroSSL paper prints it (equations 12 to 17).

Its invariance sums over the embedding, and its variance term is not halved. Bardes et al.'s code differs in both.
"""

from typing import Any

import torch
from torch import Tensor

TARGET_DEVIATION = 1.0
EPSILON = 1e-4


class _Covariance(torch.autograd.Function):
    """Equation 16. Autograd would not see that the result is symmetric, and take two products for its gradient."""

    @staticmethod
    def forward(context: Any, embeddings: Tensor) -> Tensor:
        centered = embeddings - embeddings.mean(dim=0)
        context.save_for_backward(centered)
        return (centered.T @ centered).div_(len(embeddings) - 1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (centered,) = context.saved_tensors
        # The columns of `centered` sum to zero, so centring changes nothing on the way back.
        return centered @ ((gradient + gradient.T) / (len(centered) - 1))


def variance_term(covariance: Tensor) -> Tensor:
    """Equations 12 and 13."""
    return (TARGET_DEVIATION - (covariance.diagonal() + EPSILON).sqrt()).relu().mean()


def invariance_term(first: Tensor, second: Tensor) -> Tensor:
    """Equation 14."""
    return torch.nn.functional.mse_loss(first, second, reduction="sum") / len(first)


def covariance_term(covariance: Tensor) -> Tensor:
    """Equation 15."""
    return (covariance - covariance.diagonal().diag()).square().sum() / len(covariance)


def vicreg_loss(first: Tensor, second: Tensor, *, variance: float, invariance: float, covariance: float) -> Tensor:
    """Equation 17 on two views' embeddings (samples, width), with each term's weight."""
    with torch.autocast(first.device.type, enabled=False):
        loss = invariance * invariance_term(first, second)
        for embeddings in (first, second):
            matrix = _Covariance.apply(embeddings)
            loss = loss + variance * variance_term(matrix) + covariance * covariance_term(matrix)
        return loss
