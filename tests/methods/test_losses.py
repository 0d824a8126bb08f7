"""Each loss against its equations, written out term by term."""

import math

import pytest
import torch
from tests.problems import make_lesson, make_problem

from csiray.methods import autofi
from csiray.methods.dae import DenoisingAutoencoder
from csiray.methods.pretraining import OBJECTIVES
from csiray.methods.vicreg import vicreg_loss
from csiray.models.fusion import AnchorMap
from csiray.training.team import Team


def views(samples=9, width=5):
    generator = torch.Generator().manual_seed(0)
    scale = torch.linspace(0.2, 2, width, dtype=torch.float64)
    return [
        (torch.randn(samples, width, generator=generator, dtype=torch.float64) * scale).requires_grad_() for _ in "ab"
    ]


def printed_vicreg(first, second, variance, invariance, covariance):
    samples, width = first.shape

    def v(z):
        return sum((1 - (z[:, j].var() + 1e-4).sqrt()).clamp(min=0) for j in range(width)) / width

    def c(z):
        matrix = sum(torch.outer(row - z.mean(0), row - z.mean(0)) for row in z) / (samples - 1)
        return sum(matrix[i, j] ** 2 for i in range(width) for j in range(width) if i != j) / width

    s = sum(((a - b) ** 2).sum() for a, b in zip(first, second, strict=True)) / samples
    return variance * (v(first) + v(second)) + invariance * s + covariance * (c(first) + c(second))


@pytest.mark.parametrize("weights", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (5.4, 34, 1.4e-2)])
def test_vicreg_and_its_gradient_are_equations_12_to_17(weights):
    pair, named = views(), dict(zip(("variance", "invariance", "covariance"), weights, strict=True))
    ours, printed = vicreg_loss(*pair, **named), printed_vicreg(*pair, **named)
    assert printed > 0
    torch.testing.assert_close(ours, printed)
    torch.testing.assert_close(torch.autograd.grad(ours, pair), torch.autograd.grad(printed, pair))


def divergence(p, q):
    return sum(a * math.log(a / b) for a, b in zip(p, q, strict=True))


def entropy(p):
    return -sum(a * math.log(a) for a in p)


def test_autofi_terms():
    first, second = (view.detach() for view in views())
    p, q = first.softmax(1).tolist(), second.softmax(1).tolist()
    consistency = sum(divergence(a, b) + divergence(b, a) for a, b in zip(p, q, strict=True)) / (2 * 9)
    assert autofi.probability_term(first, second).item() == pytest.approx(consistency)
    information = sum(map(entropy, p)) / 9 - entropy(first.softmax(1).mean(0).tolist())
    assert autofi.information_term(first).item() == pytest.approx(information, abs=1e-5)

    def neighbours(logits):
        kernel = [[(torch.cosine_similarity(a, b, dim=0).item() + 1) / 2 for b in logits] for a in logits]
        return [[value / sum(row) for value in row] for row in kernel]

    geometry = sum(map(divergence, neighbours(second), neighbours(first))) / 9
    assert autofi.geometry_term(first, second).item() == pytest.approx(geometry, rel=1e-3)


def test_autofi_noise_has_the_stated_variance():
    problem = make_problem(settings={"pretrain.noise_variance": 0.09})
    features, present = make_lesson(problem).training_inputs
    _, first, second = autofi.AutoFi(problem).views([features, present], torch.Generator().manual_seed(0))
    assert (first - features).var().item() == pytest.approx(0.09, rel=0.05)
    assert (first - second).var().item() == pytest.approx(0.18, rel=0.05)


def test_the_autoencoder_is_scored_on_stations_that_were_heard_and_hidden():
    problem = make_problem()
    objective, samples = DenoisingAutoencoder(problem).eval(), make_lesson(problem).training_inputs
    features, present, visible = objective.views(samples, torch.Generator().manual_seed(0))
    rebuilt = objective.decoder(objective.extractor(features * visible[..., None], visible))
    expected = (rebuilt - features)[present & ~visible].square().mean()
    torch.testing.assert_close(objective.loss([features, present, visible], Team().share(len(features))), expected)


def test_the_papers_crossl_hides_embeddings_and_its_sma_hides_inputs():
    problem = make_problem(settings={"network.missing": "zeros", "network.encoder": "mlp"})
    objective, samples = OBJECTIVES["crossl"].objective(problem).eval(), make_lesson(problem).training_inputs
    features, present, *masks = drawn = objective.views(samples, torch.Generator().manual_seed(0))
    encoder, aggregator = objective.extractor.encoder, objective.extractor.aggregator
    pair = [aggregator((encoder(features) * mask[..., None]).flatten(1)) for mask in masks]
    expected = vicreg_loss(*pair, variance=50, invariance=0.1, covariance=1)
    torch.testing.assert_close(objective.loss(drawn, Team().share(len(features))), expected)
    visible = masks[0] & present
    torch.testing.assert_close(
        objective.extractor(features, visible), aggregator(encoder(features * visible[..., None]).flatten(1))
    )


def test_the_anchor_map_covers_the_labels_and_its_loss_is_as_described():
    target = torch.rand(500, 2, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    output = AnchorMap((2,), 64, blur=0.3)
    output.fit(target)
    points = output.standardized(target)
    distances = torch.cdist(points, output.anchors)
    assert distances.amin(dim=1).max() < 0.45
    raw = torch.randn(500, 64, generator=torch.Generator().manual_seed(1))
    blurred = (-(distances**2) / (2 * 0.3**2)).softmax(dim=1)
    misfit = ((output(raw) - target) / output.scale).square().mean(dim=1).float()
    expected = -(blurred * raw.log_softmax(dim=1)).sum(dim=1) + 5 * misfit
    torch.testing.assert_close(output.loss(raw, target), expected, atol=1e-3, rtol=1e-4)
