"""AutoFi pre-training (Yang et al., arXiv 2205.01629): two noisy views get the same distribution over classes
that the network invents."""

from collections.abc import Sequence

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional

from csiray.methods.method import Problem
from csiray.methods.parts import build_extractor, build_scaler
from csiray.training.loop import Objective
from csiray.training.team import Share

_TINY = 1e-7


def probability_term(first: Tensor, second: Tensor) -> Tensor:
    """The symmetric KL divergence between the softmaxes of two views' logits (samples, size), halved."""
    log_first, log_second = first.log_softmax(dim=1), second.log_softmax(dim=1)
    return ((log_first.exp() - log_second.exp()) * (log_first - log_second)).sum(dim=1).mean() / 2


def information_term(logits: Tensor) -> Tensor:
    """Minus the mutual information between a sample and its class: confident samples, evenly used classes."""
    logs = logits.log_softmax(dim=1)
    marginal = logs.exp().mean(dim=0)
    return (marginal * (marginal + _TINY).log()).sum() - (logs.exp() * logs).sum(dim=1).mean()


def geometry_term(first: Tensor, second: Tensor) -> Tensor:
    """The KL divergence between each sample's cosine similarities to the batch in the two views.

    It is a mean over samples. The authors' mean over pairs would shrink with the batch size.
    """
    target, source = _neighbours(second), _neighbours(first)
    return (target * (target / source).log()).sum() / len(first)


def _neighbours(logits: Tensor) -> Tensor:
    directions = functional.normalize(logits, dim=1)
    # With a constant column, one product gives cosine + 1, and another its sums, with no pass over the square.
    lifted = functional.pad(directions, (0, 1), value=(1 + 100 * _TINY) ** 0.5)
    return (lifted / (lifted @ lifted.sum(dim=0))[:, None]) @ lifted.T


class AutoFi(Objective):
    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.params = problem.params.pretrain
        self.scaler = build_scaler(problem)
        self.extractor = build_extractor(problem)
        size = self.params.probability_size
        self.projection = nn.Sequential(nn.Linear(self.extractor.width, size), nn.BatchNorm1d(size))

    def views(self, samples: Sequence[Tensor], generator: Generator) -> Sequence[Tensor]:
        features, present = self.scaler(samples[0]), samples[1]
        noise = torch.randn(2, *features.shape, generator=generator).to(features.device)
        return present, *features.add(noise, alpha=self.params.noise_variance**0.5)

    def loss(self, views: Sequence[Tensor], share: Share) -> Tensor:
        present, *noisy = views
        first, second = (share.gather(self.projection(self.extractor(view, present)).float()) for view in noisy)
        with torch.autocast(first.device.type, enabled=False):
            information = (information_term(first) + information_term(second)) / 2
            return (
                probability_term(first, second)
                + self.params.information_weight * information
                + self.params.geometry_weight * geometry_term(first, second)
            )
