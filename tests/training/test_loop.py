import pytest
import torch
from tests.problems import make_lesson, make_problem
from torch import nn

from csiray.config.params import ScheduleParams
from csiray.methods.crossl import CroSSL
from csiray.models.blocks import Dropout
from csiray.training.loop import DivergedError, Objective, Worker, fit, seeded


class Line(Objective):
    def __init__(self):
        super().__init__()
        self.slope = nn.Parameter(torch.zeros(()))
        self.seen = []

    def loss(self, views, share):
        self.seen.append(views[0])
        return share.gather((self.slope * views[0] - views[0]) ** 2).mean()


def pretrain(worker, seed=0):
    problem = make_problem(settings={"pretrain.epochs": 5})
    with seeded(0):
        objective = CroSSL(problem)
    history = fit(
        "p", objective, make_lesson(problem).training_inputs, problem.params.pretrain, seed=seed, worker=worker
    )
    return history, objective.state_dict()


@pytest.mark.parametrize("damaged", [False, True])
def test_an_interrupted_fit_resumes_to_the_same_weights(tmp_path, damaged):
    epochs = []

    def interrupt(name, history, most):
        epochs.append(len(history))
        if epochs == [1, 2]:
            raise KeyboardInterrupt

    worker = Worker(checkpoints=str(tmp_path), checkpoint_interval_s=0, on_epoch=interrupt)
    with pytest.raises(KeyboardInterrupt):
        pretrain(worker)
    if damaged:
        data = (tmp_path / "p.pt").read_bytes()
        (tmp_path / "p.pt").write_bytes(data[: len(data) // 2] + b"\xff" * 999 + data[len(data) // 2 + 999 :])
    resumed, undisturbed = pretrain(worker), pretrain(Worker())
    assert epochs == [1, 2] * damaged + [1, 2, 3, 4, 5]
    assert resumed[0] == undisturbed[0] != pretrain(Worker(), seed=1)[0]
    torch.testing.assert_close(resumed[1], undisturbed[1], atol=0, rtol=0)


def test_an_epoch_has_every_sample_once_in_even_batches():
    line = Line()
    fit("f", line, [torch.arange(33.0)], ScheduleParams(epochs=1, batch_size=16, min_steps=0), seed=0, worker=Worker())
    assert list(map(len, line.seen)) == [11, 11, 11]
    assert sorted(torch.cat(line.seen).tolist()) == list(range(33))


def test_training_stops_when_validation_does_and_keeps_the_best_epoch():
    line, slopes, errors = Line(), [], iter([3.0, 1.0, 2.0, 2.0, 0.0])

    def validate():
        slopes.append(line.slope.item())
        return next(errors)

    history = fit("f", line, [torch.ones(8)], ScheduleParams(patience=2), seed=0, worker=Worker(), validate=validate)
    assert len(history) == 4
    assert line.slope.item() == slopes[1] != slopes[-1]


def test_divergence_is_reported():
    schedule = ScheduleParams(optimizer="sgd", learning_rate=1e6, decay="none")
    with pytest.raises(DivergedError, match="Lower its learning_rate"):
        fit("f", Line(), [torch.ones(8)], schedule, seed=0, worker=Worker())


def test_dropout_drops_its_share_and_keeps_the_mean():
    with seeded(0):
        dropped = Dropout(0.3)(torch.ones(1001, 333))
    assert (dropped == 0).float().mean(dim=0).sub(0.3).abs().max() < 0.06
    assert dropped.mean().item() == pytest.approx(1, abs=0.005)
