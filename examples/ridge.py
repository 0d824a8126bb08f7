"""A method: ridge regression on every station's features. Name it in `methods` as `ridge:RIDGE`."""

import torch

from csiray.methods.method import Method
from csiray.models.base import Model


class Linear(Model):
    """All that it learns is in its `state_dict`, which is what a bundle stores."""

    def __init__(self, problem):
        super().__init__()
        inputs = problem.stations * (problem.features + 1)
        self.register_buffer("weights", torch.zeros(inputs, *problem.target.shape, dtype=torch.float64))

    def design(self, features, present):
        return torch.cat([(features * present[..., None]).flatten(1), present], dim=1).double()

    def forward(self, features, present):
        """From (samples, stations, features) and bool (samples, stations), to the targets in their own units."""
        return self.design(features, present) @ self.weights


def train(model, lesson):
    features, present, target = lesson.tensors()
    # A copy with stations hidden at random teaches it to do without them. csiray has seeded torch.
    fewer = present & (torch.rand(present.shape) < 0.5)
    design = model.design(features.repeat(2, 1, 1), torch.cat([present, fewer]))
    ridge = design.T @ design + torch.eye(design.shape[1])
    model.weights.copy_(torch.linalg.solve(ridge, design.T @ target.repeat(2, 1).double()))
    return []  # The losses of each epoch, where there are epochs.


RIDGE = Method(build=Linear, train=train, shares_batches=lambda problem: False)
