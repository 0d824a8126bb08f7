"""What a release stored opens whole in this one. The expected values are the release's own, from its archive."""

import io
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import csiray
from csiray import storage
from csiray.bundle import store as bundles
from csiray.datasets import store as datasets
from csiray.evaluation.scores import predict
from csiray.report import write_report
from csiray.runs import folder as runs

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda archive: archive.name)
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(request.param, folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def run(stored):
    return runs.Run(stored / "run")


def test_the_current_format_has_its_archives():
    newest = max(module.FORMAT_VERSION for module in (datasets, runs, bundles))
    versions = Counter(int(re.match(r"format-(\d+)-", archive.name)[1]) for archive in ARCHIVES)
    assert versions == dict.fromkeys(range(1, newest + 1), 3)


def test_a_dataset_has_every_sample(run):
    for dataset in {cell.dataset: run.dataset(cell) for cell in run.manifest.cells}.values():
        inputs, rows = dataset.manifest.inputs, Counter()
        for part in dataset.manifest.parts:
            rows[part.kind] += part.rows
        for kind in rows.keys() - {"pictures"}:
            samples = dataset.load(None, kind=kind)
            assert samples.features.shape == (rows[kind], len(inputs.stations), *inputs.shape)
            assert samples.features[samples.present].any()


def test_every_model_of_a_run_earns_its_stored_score_again(run):
    results = run.results.to_pandas().query("split == 'test' and metric in ('rmse', 'accuracy')")
    for cell in run.manifest.cells:
        dataset = run.dataset(cell)
        samples, target = dataset.load("test", cell.fold), dataset.manifest.target
        samples = samples.take(np.flatnonzero(samples.present.all(axis=1)))
        predicted = predict(run.model(cell), samples.features, samples.present, target.shape)
        if target.kind == "classes":
            score = np.mean(predicted.argmax(axis=1) == samples.target)
        else:
            score = np.sqrt(np.mean((predicted - samples.target / (255 if target.size else 1)) ** 2))
        own = results[(results.method == cell.method) & (results.fold == cell.fold)]
        assert score == pytest.approx(own.loc[own.stations.idxmax(), "value"], rel=1e-4), cell.method
        assert run.scores(cell, "test").mean_error(target.kind) == pytest.approx(cell.test_error)


def test_a_run_makes_its_report(run, tmp_path):
    write_report([run], str(tmp_path / "report.html"))
    page = (tmp_path / "report.html").read_text()
    assert "imulated" in page
    assert [cell.method for cell in run.manifest.cells if cell.method not in page] == []


def test_a_bundle_alone_predicts_from_captures_what_it_did(stored, tmp_path):
    shutil.copytree(stored / "run/best", tmp_path / "bundle")
    predicted = csiray.load(tmp_path / "bundle").predict_captures(list((stored / "new").iterdir()))
    expected = storage.read_table(stored / "predicted.parquet")
    assert expected.num_rows
    for name in expected.column_names:
        ours, theirs = predicted[name].to_pylist(), expected[name].to_pylist()
        if isinstance(theirs[0], bytes):
            ours, theirs = ([np.asarray(Image.open(io.BytesIO(png)), int) for png in side] for side in (ours, theirs))
            np.testing.assert_allclose(ours, theirs, atol=1)
        elif isinstance(theirs[0], float):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)
        else:
            assert ours == theirs
