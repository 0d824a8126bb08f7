import math

import numpy as np
import pytest
import torch
from sklearn.metrics import confusion_matrix, f1_score
from tests.problems import TARGETS, make_lesson, make_problem, make_samples

from csiray.evaluation.calibration import Calibration, column_scales, conformal_threshold
from csiray.evaluation.metrics import error_of, macro_f1
from csiray.evaluation.scores import Scores, correlated_blocks, predict, score_subsets
from csiray.evaluation.statistics import paired_difference, resample_errors
from csiray.evaluation.subsets import station_subsets
from csiray.methods.table import METHODS
from csiray.training.loop import seeded


def test_nine_stations_have_511_subsets_and_many_more_are_sampled():
    assert len(np.unique(station_subsets(9, 128), axis=0)) == 511
    sampled = np.unique(station_subsets(32, 20), axis=0)
    assert np.bincount(sampled.sum(axis=1)).tolist() == [0, *[20] * 31, 1]
    assert np.ptp(sampled[sampled.sum(axis=1) == 8].sum(axis=0)) == 0


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize("missing", ["mask", "zeros"])
def test_scores_equal_a_full_pass_for_each_subset(task, missing):
    problem = make_problem(task, {"network.encoder": "mlp", "network.missing": missing}, stations=4)
    with seeded(0):
        model = METHODS["random_sma"].build(problem)
        METHODS["random_sma"].train(model, make_lesson(problem))
    samples, target, subsets = make_samples(problem, 90, 3), problem.target, station_subsets(4, 9)
    scales, blocks = column_scales(target, samples.target), correlated_blocks(samples, problem.inputs)
    scores = score_subsets(model.eval(), samples, target, subsets, blocks=blocks, scales=scales, calibration=0.8)
    calibration = Calibration.of(0.8, scales, subsets, scores.thresholds * (1 + 1e-5) + 1e-9)
    errors = {}
    for row, subset in enumerate(subsets):
        own = samples.take(np.flatnonzero(samples.present[:, subset].all(axis=1)))
        predicted = predict(model, own.features, own.present & subset, target.shape)
        bounds = [calibration.bounds(target, one, subset) for one in predicted]
        if task == "classes":
            error = np.mean(predicted.argmax(axis=1) != own.target)
            covered = [target.names[truth] in one["classes"] for truth, one in zip(own.target, bounds, strict=True)]
            assert (scores.confusion[row] == confusion_matrix(own.target, predicted.argmax(axis=1))).all()
            assert macro_f1(scores.confusion[row]) == pytest.approx(
                f1_score(own.target, predicted.argmax(1), average="macro")
            )
        elif task == "pictures":
            squares = ((predicted - own.target / 255) ** 2).mean(axis=(1, 2, 3))
            error, covered = math.sqrt(squares.mean()), np.sqrt(squares) <= bounds[0]["rmse_bound"]
        else:
            error = math.sqrt(((predicted - own.target) ** 2).mean())
            low, high = (np.array([one["interval"][end] for one in bounds]) for end in ("low", "high"))
            covered = ((low <= own.target) & (own.target <= high)).all(axis=1)
        assert scores.samples[row].sum() == len(own) < 90
        assert error_of(task, scores.losses[row].sum() / len(own)) == pytest.approx(error, rel=1e-4)
        assert np.sum(covered) == pytest.approx(scores.covered[row], abs=1)
        assert scores.covered[row] >= 0.8 * len(own)
        errors.setdefault(subset.sum(), []).append(error)
    assert scores.mean_error(task).item() == pytest.approx(np.mean([np.mean(own) for own in errors.values()]), rel=1e-4)


def test_the_conformal_threshold_covers_new_samples_at_its_level():
    random = np.random.default_rng(0)
    assert np.mean([conformal_threshold(random.random(19), 0.9) for _ in range(4000)]) == pytest.approx(0.9, abs=0.005)
    assert math.isnan(conformal_threshold(np.array([*range(8), np.nan]), 0.9))


def test_intervals_hold_their_level_when_neighbouring_errors_are_correlated():
    """Two equally good methods, whose losses are constant within each of 12 blocks of 100 windows."""
    random = np.random.default_rng(0)

    def resampled(shift):
        losses = 100 * (1 + shift + 0.2 * random.normal(size=(1, 12)))
        scores = Scores(np.ones((1, 1), bool), np.full((1, 12), 100.0), losses, *[np.empty(0)] * 3)
        return resample_errors("regression", [[scores]])

    equal = [paired_difference(resampled(0), resampled(0), 12) for _ in range(200)]
    assert 0.9 <= np.mean([one.low <= 0 <= one.high for one in equal]) <= 0.99
    assert paired_difference(resampled(1), resampled(0), 12).low > 0


def test_blocks_are_several_windows_long():
    problem = make_problem()
    blocks = correlated_blocks(make_samples(problem, 61, 0), problem.inputs)
    assert torch.from_numpy(blocks).unique_consecutive(return_counts=True)[1].tolist() == [16, 15, 15, 15]
