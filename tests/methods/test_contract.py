"""What every entry of the method table must do, on every task that it supports."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from tests.local import TINY
from tests.problems import TARGETS, make_lesson, make_problem, make_samples

from csiray.bundle.store import load_model
from csiray.bundle.weights import write_weights
from csiray.config.dotted import flatten
from csiray.config.run import Range
from csiray.evaluation.probe import Probe
from csiray.evaluation.subsets import station_subsets
from csiray.methods.forest import Forest
from csiray.methods.pretraining import OBJECTIVES
from csiray.methods.table import METHODS
from csiray.training.loop import Worker, fit, seeded

DESIGNED = (
    "constant naive ensemble autofi dae crossl erasing sma inpainting crossl_sma autofi_sma dae_sma crossl_erasing "
    "fusion resnet18 as_resnet18 as_resnet18_simam wicsnet"
)
CASES = [
    (name, samples, task, protocol)
    for name, method in METHODS.items()
    for samples in method.samples
    for task in (TARGETS if samples == "windows" else ["classes"])
    for protocol in ("strict", "paper")
    if protocol == "strict" or (method.paper_recipe(TARGETS[task]) and task != "classes") or name == "wicsnet"
]


@cache
def pretrained(objective, problem):
    module, samples = OBJECTIVES[objective].objective(problem), make_lesson(problem).training_inputs
    module.scaler.fit(*samples)
    fit("pretrain", module, samples, problem.params.pretrain, seed=0, worker=Worker())
    return module.state_dict()


def trained(name, problem, **changes):
    method = METHODS[name]
    with seeded(0):
        lesson = make_lesson(problem, method.pretraining and pretrained(method.pretraining, problem))
        model = method.build(problem)
        method.train(model, replace(lesson, **changes))
    return model.eval().requires_grad_(False)


@pytest.fixture(autouse=True)
def _hashable_specs(monkeypatch):
    monkeypatch.setattr(type(make_problem().inputs), "__hash__", lambda spec: hash(spec.shape))


def test_the_table_has_every_designed_name():
    assert set(DESIGNED.split()) <= METHODS.keys()


@pytest.mark.parametrize(("name", "samples", "task", "protocol"), CASES)
def test_a_method_learns_saves_loads_and_predicts(name, samples, task, protocol, tmp_path):
    method = METHODS[name]
    recipe = method.paper_recipe(TARGETS[task]) if protocol == "paper" else {}
    sizes = flatten(TINY) | {"train.min_steps": 8, "train.learning_rate": 0.01, "network.dropout": 0.1}
    problem = make_problem(task, {**method.defaults, **recipe, **sizes}, clips=samples == "clips")
    model = trained(name, problem)
    loaded = load_model(name, problem, str(tmp_path), write_weights(str(tmp_path), model.state_dict()))

    test = make_samples(problem, 60, 3)
    features = torch.from_numpy(test.features)
    with torch.no_grad():
        from_present = loaded.over_subsets(features)
        for subset in torch.from_numpy(station_subsets(3, 3)):
            present = subset.expand(len(features), -1)
            prediction = loaded(features, present)
            assert prediction.shape == (len(features), *problem.target.shape)
            assert torch.equal(prediction, model(features, present))
            assert torch.equal(prediction, loaded(features.index_fill(1, (~subset).nonzero()[:, 0], 7), present))
            # A forest's split can tip on the last bit of an embedding.
            assert (from_present(present) - prediction).abs().flatten(1).amax(dim=1).quantile(0.9) < 1e-4
            if task == "classes":
                torch.testing.assert_close(prediction.sum(dim=1).float(), torch.ones(len(features)))
    if name != "constant" and protocol == "strict":
        probe = Probe(test, problem.target.shape, 1000)
        assert probe.error(loaded) < 0.95 * probe.error(trained("constant", problem))


@pytest.mark.parametrize("name", METHODS)
def test_a_methods_space_is_valid_and_holds_its_papers_values(name):
    method = METHODS[name]
    for task in TARGETS if "windows" in method.samples else ["classes"]:
        clips = "windows" not in method.samples
        space = method.space(make_problem(task, dict(method.defaults), clips=clips))
        for key, span in space.items():
            for value in (span.low, span.high) if isinstance(span, Range) else span:
                make_problem(task, {key: value})
        for key, value in method.paper_tuned(TARGETS[task]).items():
            assert space[key].low <= value <= space[key].high if isinstance(space[key], Range) else value in space[key]


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if "windows" in method.samples])
@pytest.mark.parametrize("kind", ["auto", "forest", "mlp"])
def test_a_sweep_searches_only_the_settings_of_the_head_that_it_trains(name, kind):
    method, problem = METHODS[name], make_problem(settings={"head.kind": kind})
    space = method.space(problem)
    has_forest = any(isinstance(part, Forest) for part in method.build(problem).modules())
    assert not [key for key in space if key == "head.kind" or key.startswith("train." if has_forest else "head.leaf")]


@pytest.mark.parametrize("name", ["crossl_sma", "dae", "random_sma", "fusion"])
def test_a_network_fitted_on_a_few_labels_does_not_blow_up_on_new_data(name):
    problem = make_problem(settings={"train.epochs": 30, "train.learning_rate": 0.02, "train.stop_on": "training"})
    few = make_lesson(problem).labeled.take(np.arange(4))
    probe = Probe(make_samples(problem, 200, 4), problem.target.shape, 1000)
    assert probe.error(trained(name, problem, labeled=few)) < 2 * probe.error(trained("constant", problem, labeled=few))
