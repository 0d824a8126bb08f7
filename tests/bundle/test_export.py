import json
import shutil

import numpy as np
import onnx
import pytest
import torch
from tests.local import run_locally, tiny_config

import csiray
from csiray.bundle.export import OnnxModel, to_onnx
from csiray.bundle.tensor_forest import TensorForest
from csiray.config.params import HeadParams
from csiray.errors import InputError
from csiray.methods.forest import Forest
from csiray.serving.edge import describe_export, export_bundle


@pytest.fixture(scope="module")
def small_run(tmp_path_factory):
    methods = ["fusion", {"name": "naive", "params": {"head.kind": "forest"}}]
    config = tiny_config("office", methods=methods, evaluation={"max_subsets": 1})
    return run_locally(config, tmp_path_factory.mktemp("export"), ["data.simulate.seconds=40"])


def assert_agrees(graph, model, samples):
    """For several batch sizes and masks, with NaN where a station is missing."""
    exported, rng = OnnxModel(graph, threads=1), np.random.default_rng(0)
    for count in (1, 5):
        features = samples.features[:count]
        present = rng.random(features.shape[:2]) < 0.5
        present[:, -1] = True
        expected = model(torch.from_numpy(features), torch.from_numpy(present)).numpy()
        spoiled = features.copy()
        spoiled[~present] = np.nan
        np.testing.assert_allclose(exported(spoiled, present), expected, atol=1e-4)


@pytest.mark.parametrize("method", ["fusion", "naive"])
def test_networks_and_forests_export_with_the_mask_as_an_input(small_run, method):
    cell = next(cell for cell in small_run.manifest.cells if cell.method == method)
    model, samples = small_run.model(cell), small_run.dataset(cell).load("test")
    assert any(isinstance(part, Forest) for part in model.modules()) == (method == "naive")
    assert_agrees(to_onnx(model, samples.features.shape[1:], {}), model, samples)


def test_a_tensor_forest_takes_the_same_branches_at_its_thresholds():
    features = torch.randn(200, 5, generator=torch.Generator().manual_seed(0))
    forest = Forest()
    forest.fit(features, features[:, :2].double().square(), HeadParams(trees=6), seed=0)
    tensors = TensorForest(forest)
    probes = torch.cat([features, tensors.threshold[:200, None].expand(-1, 5)])
    torch.testing.assert_close(tensors(probes), forest(probes))


def test_the_file_holds_the_card_and_keeps_the_score(factory_run, tmp_path):
    summary, predictor = export_bundle(factory_run.best, str(tmp_path / "m.onnx")), csiray.load(factory_run)
    graph = (tmp_path / "m.onnx").read_bytes()
    assert_agrees(graph, predictor.model, factory_run.dataset(factory_run.manifest.cells[0]).load("test"))
    onnx.checker.check_model(graph)
    metadata = {entry.key: entry.value for entry in onnx.load_from_string(graph).metadata_props}
    assert json.loads(metadata["csiray"]) == predictor.card
    assert b"csiray/models" not in graph
    assert summary["bundle"] > 0
    assert summary["change"] == pytest.approx(0, abs=1e-6)


def test_wicsnet_in_int8_stays_close(activity_run, tmp_path):
    summary = export_bundle(activity_run.folder, str(tmp_path / "m.onnx"), int8=True)
    graph, samples = onnx.load(tmp_path / "m.onnx"), activity_run.dataset(activity_run.manifest.cells[0]).load("test")
    assert (
        sum(each.data_type == onnx.TensorProto.INT8 and len(each.dims) == 4 for each in graph.graph.initializer) >= 20
    )
    expected = csiray.load(activity_run).predict_arrays(samples.features, samples.present)
    assert np.abs(OnnxModel(graph.SerializeToString(), 1)(samples.features, samples.present) - expected).mean() < 0.01
    assert "Validation accuracy" in describe_export(summary)
    assert "refitted on these samples" in describe_export(summary)


def test_a_moved_bundle_needs_its_run_for_int8(small_run, office_run, tmp_path):
    moved, out = str(shutil.copytree(small_run.best, tmp_path / "moved")), str(tmp_path / "m.onnx")
    with pytest.raises(InputError, match="--run"):
        export_bundle(moved, out, int8=True)
    with pytest.raises(InputError, match="other inputs"):
        export_bundle(moved, out, int8=True, run=office_run.folder)
    summary = export_bundle(moved, out, int8=True, run=small_run.folder)
    assert summary["exported"] == pytest.approx(summary["bundle"], rel=0.05)
