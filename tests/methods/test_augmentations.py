import numpy as np
import pytest
import torch
from tests.problems import make_problem

from csiray.datasets.store import Samples
from csiray.methods.augmentations import (
    keep_count,
    keep_uniform_count,
    mask_stations,
    random_erasing,
    sometimes,
    station_masking,
)
from csiray.methods.label_spreading import spread_labels

EVERYONE = torch.ones(40_000, 4, dtype=torch.bool)


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


def test_stations_are_masked_independently_at_the_rate(generator):
    kept = mask_stations(EVERYONE, 0.3, generator, keep_one=False)
    shares = torch.bincount(kept.sum(dim=1)) / len(kept)
    binomial = torch.distributions.Binomial(4, 0.7).log_prob(torch.arange(5)).exp()
    torch.testing.assert_close(shares, binomial, atol=0.01, rtol=0)


def test_strict_masking_keeps_a_station_that_is_really_there(generator):
    present = EVERYONE & torch.tensor([False, True, True, False])
    kept = mask_stations(present, 0.95, generator, keep_one=True)
    assert kept.any(dim=1).all()
    assert not (kept & ~present).any()
    assert kept[:, 1].float().mean().item() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(("count", "share"), [(1, 1 / 3), (2, 2 / 3), (4, 1)])
def test_a_count_of_stations_is_drawn_evenly_from_those_present(generator, count, share):
    kept = keep_count(EVERYONE & torch.tensor([True, False, True, True]), count, generator)
    assert (kept.sum(dim=1) == min(count, 3)).all()
    torch.testing.assert_close(kept.float().mean(0), share * torch.tensor([1.0, 0, 1, 1]), atol=0.01, rtol=0)


def test_every_station_count_is_as_likely(generator):
    present = EVERYONE & torch.tensor([True, False, True, True])
    kept = keep_uniform_count(present, generator)
    assert not kept[:, 1].any()
    torch.testing.assert_close(
        torch.bincount(kept.sum(1)) / len(kept), torch.tensor([0, 1, 1, 1]) / 3, atol=0.01, rtol=0
    )
    torch.testing.assert_close(kept.float().mean(0), torch.tensor([2, 0, 2, 2]) / 3, atol=0.01, rtol=0)


def test_erasing_zeroes_one_run_of_40_to_60_percent_in_each_station(generator):
    erased, present = random_erasing(torch.ones(2000, 4, 50), EVERYONE[:2000], make_problem().params, generator)
    lengths = (erased == 0).sum(dim=2)
    assert (lengths.min(), lengths.max()) == (20, 30)
    assert (lengths == lengths[:, :1]).all()
    assert (torch.nn.functional.pad(erased, (1, 1), value=1).diff().abs().sum(dim=2) == 2).all()
    assert (erased[:, 0] != erased[:, 1]).any(dim=1).float().mean() > 0.9
    assert (erased[..., [0, -1]] == 0).any(dim=0).all()
    assert present.all()


def test_online_augmentation_reaches_its_share_of_samples(generator):
    params = make_problem(settings={"augment.probability": 0.5, "network.missing": "zeros"}).params
    _, kept = sometimes(station_masking, torch.ones(len(EVERYONE), 4, 2), EVERYONE, params, generator)
    assert kept.float().mean().item() == pytest.approx(0.75, abs=0.01)


def test_labels_spread_to_near_windows_of_the_same_recording_only():
    def samples(recording, time_ns, target):
        count = len(time_ns)
        return Samples(
            np.zeros((count, 1, 1)), np.ones((count, 1), bool), np.array(target), np.array(recording), np.array(time_ns)
        )

    labeled = samples([0, 0, 0], [100, 110, 200], [[1.0], [2.0], [9.0]])
    unlabeled = samples([0] * 7 + [1], [80, 95, 100, 104, 115, 150, 207, 104], np.empty((8, 0)))
    near, nearest = spread_labels(labeled, unlabeled, 10)
    assert near.time_ns.tolist() == [95, 104, 115, 207]
    assert nearest.tolist() == [0, 0, 1, 2]
    np.testing.assert_allclose(near.target[:, 0], [1, 1.4, 2, 9])
