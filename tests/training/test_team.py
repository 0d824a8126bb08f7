"""Two real processes against one. Run as a script, this file is one of them."""

import os
import subprocess
import sys

import pytest
import torch
from tests.problems import make_lesson, make_problem

from csiray.methods.augmentations import station_masking
from csiray.methods.clip_networks import AugmentedClips
from csiray.methods.fusion import Fusing
from csiray.methods.pretraining import OBJECTIVES
from csiray.methods.supervised import Supervised
from csiray.methods.table import METHODS
from csiray.training.loop import Worker, fit, seeded
from csiray.training.team import Team

CASES = [*OBJECTIVES, "regression", "pictures", "fusion", "wicsnet"]
EXACT = {"network.dropout": 0, "network.encoder": "mlp", "train.precision": "fp32", "train.optimizer": "sgd"}
SHORT = {"train.epochs": 2, "train.batch_size": 17, "train.min_steps": 0, "train.learning_rate": 1e-4}


def objective_of(case):
    task = {"pictures": "pictures", "wicsnet": "classes"}.get(case, "regression")
    problem = make_problem(task, EXACT | SHORT, clips=case == "wicsnet")
    samples = make_lesson(problem, count=66).tensors()
    with seeded(0):
        if case in OBJECTIVES:
            return OBJECTIVES[case].objective(problem), samples[:2], problem
        sensor = METHODS[case if case in METHODS else "random_sma"].build(problem)
    sensor.output.fit(samples[2])
    if case == "fusion":
        return Fusing(sensor, problem.params, samples[2]), [*samples[:2], torch.arange(33)], problem
    return (
        (AugmentedClips if case == "wicsnet" else Supervised)(sensor, station_masking, problem.params),
        samples,
        problem,
    )


def outcomes(team):
    """For each case: the gradients of one batch of 33, and the state and losses after a short fit."""
    results = {}
    for case in CASES:
        objective, samples, problem = objective_of(case)
        share = team.share(33)
        views = [view[share.rows] for view in objective.views(samples, torch.Generator().manual_seed(0))]
        with team.pooled_batch_norm(objective):
            objective.loss(views, share).backward()
        team.sum_gradients(objective.parameters())
        gradients = torch.cat([parameter.grad.flatten() for parameter in objective.parameters()])
        history = fit(case, objective, samples, problem.params.train, seed=0, worker=Worker(team))
        results[case] = gradients, objective.state_dict(), [entry["loss"] for entry in history]
    return results


@pytest.fixture(scope="module")
def alone_and_together(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    environment = os.environ | {"PYTHONPATH": os.getcwd(), "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    workers = [subprocess.Popen([sys.executable, __file__, str(rank), folder], env=environment) for rank in (0, 1)]
    try:
        alone = outcomes(Team())
        assert [worker.wait(300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    return alone, [torch.load(folder / f"{rank}.pt") for rank in (0, 1)]


@pytest.mark.parametrize("case", CASES)
def test_two_workers_compute_what_one_does(alone_and_together, case):
    alone, together = alone_and_together
    gradients, state, losses = alone[case]
    assert gradients.norm() > 0
    for own_gradients, own_state, own_losses in (worker[case] for worker in together):
        assert (own_gradients - gradients).norm() < 1e-4 * gradients.norm()
        assert own_losses == pytest.approx(losses, rel=1e-4)
        torch.testing.assert_close(own_state, state, atol=1e-4, rtol=1e-3)


if __name__ == "__main__":
    rank, folder = int(sys.argv[1]), sys.argv[2]
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    torch.save(outcomes(Team(rank, 2)), f"{folder}/{rank}.pt")
    torch.distributed.destroy_process_group()
