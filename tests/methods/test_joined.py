"""`crossl_wicsnet`: what a training step sees, and what it takes from pre-training."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from tests.problems import make_lesson, make_problem

from csiray.bundle.export import OnnxModel, to_onnx
from csiray.config.clips import ClipConfig
from csiray.features.clips import make_clip
from csiray.methods.clip_networks import CROSSL_WICSNET, DrawnStations
from csiray.methods.crossl import CroSSL
from csiray.methods.parts import build_scaler
from csiray.training.loop import seeded
from csiray.training.team import Team

STILL = {f"clip.{name}": 0 for name in ("shift", "stretch", "gain", "mirror", "invert")}


def joined(settings=None):
    """With an `amplitude` and a `change` channel."""
    problem = make_problem("classes", {**CROSSL_WICSNET.defaults, **(settings or {})}, clips=True)
    clip = ClipConfig(length=16, dwt_levels=0, features=("amplitude", "change"))
    problem = replace(problem, inputs=problem.inputs.model_copy(update={"clip": clip, "shape": (2, 16, 12)}))
    with seeded(0):
        return problem, CROSSL_WICSNET.build(problem)


@pytest.mark.parametrize("stations", [1, 2, 5])
def test_a_step_has_the_loss_of_the_models_predictions_from_the_drawn_stations(stations):
    problem, sensor = joined(STILL | {"clip.stations": stations, "fusion.solo_weight": 0, "train.label_smoothing": 0})
    clips, present, target = make_lesson(problem).tensors()
    objective = DrawnStations(sensor, None, problem.params).eval()
    views = objective.views([clips, present, target], torch.Generator().manual_seed(0))
    expected = torch.nn.functional.nll_loss(sensor(clips, views[2]).log(), target)
    torch.testing.assert_close(objective.loss(views, Team().share(len(clips))), expected)


def test_an_absent_station_reaches_neither_the_loss_nor_the_batch_statistics():
    problem, sensor = joined()
    clips, present, target = make_lesson(problem).tensors()
    assert (present.sum(dim=1) == 1).any()
    clips[~present] = torch.nan
    objective = DrawnStations(sensor, None, problem.params).train()
    views = objective.views([clips, present, target], torch.Generator().manual_seed(0))
    assert objective.loss(views, Team().share(len(clips))).isfinite()
    assert all(values.isfinite().all() for values in sensor.state_dict().values())


def test_training_starts_from_the_pretrained_encoder():
    problem, sensor = joined({"train.epochs": 1, "train.min_steps": 0, "train.learning_rate": 1e-12})
    with seeded(1):
        pretrained = CroSSL(problem)
    CROSSL_WICSNET.train(sensor, make_lesson(problem, pretrained.state_dict(), count=16))
    torch.testing.assert_close(*(list(model.extractor.encoder.parameters()) for model in (sensor, pretrained)))


@pytest.mark.parametrize("channels", ["antennas", "one", "copies"])
@pytest.mark.parametrize("features", [("amplitude",), ("change", "motion"), ("motion", "change", "amplitude")])
def test_only_the_change_is_companded(channels, features):
    frames = np.random.default_rng(0).uniform(1, 2, (64, 2, 8)).astype(np.float32)
    config = ClipConfig(length=64, features=features, channels=channels, subcarrier_average=1)
    clip, change = (make_clip(frames, each) for each in (config, config.model_copy(update={"features": ("change",)})))
    is_change = np.array([any(np.array_equal(channel, other) for other in change) for channel in clip])
    assert is_change.any() == ("change" in features)
    problem, _ = joined({"clip.compand": 3})
    inputs = problem.inputs.model_copy(update={"clip": config, "shape": clip.shape, "stations": ("a",)})
    scaled = build_scaler(replace(problem, inputs=inputs))(torch.from_numpy(clip)[None, None])[0, 0]
    np.testing.assert_allclose(
        scaled, np.where(is_change[:, None, None], np.arcsinh(3 * clip), clip.clip(-8, 8)), rtol=1e-5
    )


def test_it_exports():
    problem, sensor = joined()
    clips, present, _ = make_lesson(problem, count=40).tensors()
    exported = OnnxModel(to_onnx(sensor, clips.shape[1:], {}), threads=1)
    expected = sensor.eval()(clips, present).detach()
    np.testing.assert_allclose(exported(clips.numpy(), present.numpy()), expected, atol=1e-4)
