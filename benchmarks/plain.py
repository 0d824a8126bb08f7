"""The CroSSL paper's network and loss as one would write them in plain PyTorch: the baseline of other benchmarks."""

import torch
from torch import nn

from csiray.models.blocks import NORM_EPS


class PlainAggregator(nn.Sequential):
    def __init__(self, inputs, network):
        layers = []
        for size in [inputs] + [network.width] * (network.depth - 1):
            norm = nn.BatchNorm1d(network.width, eps=NORM_EPS)
            layers += [nn.Linear(size, network.width), nn.ReLU(), norm, nn.Dropout(network.dropout)]
        super().__init__(*layers)


def plain_vicreg(first, second, weights):
    loss = weights.invariance_weight * (first - second).square().sum(dim=1).mean()
    for view in (first, second):
        centered = view - view.mean(dim=0)
        covariance = centered.T @ centered / (len(view) - 1)
        off_diagonal = covariance - torch.diag(covariance.diagonal())
        loss = loss + weights.variance_weight * torch.relu(1 - (view.var(dim=0) + 1e-4).sqrt()).mean()
        loss = loss + weights.covariance_weight * off_diagonal.square().sum() / view.shape[1]
    return loss
