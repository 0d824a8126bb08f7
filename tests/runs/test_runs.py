"""Whole runs, in this process: what they may not depend on, and what they do not repeat."""

import json
import shutil
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from tests.local import run_locally, tiny_config

import csiray
from csiray.config import load_config
from csiray.errors import InputError
from csiray.runs.fits import label_rows
from csiray.runs.plan import describe_work
from csiray.simulate import simulate

METHODS = ["constant", "sma", "crossl_sma", "fusion"]
START_S = 1_750_000_000


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    root = tmp_path_factory.mktemp("captures")
    simulate("office", str(root), seconds=90)
    return root


def config_for(root, **settings):
    config = tiny_config("office", root, **{"methods": METHODS, "evaluation": {"max_subsets": 3}} | settings)
    config["params"] = config["params"] | {"train": {"epochs": 4, "batch_size": 32, "min_steps": 8}}
    return config


def changed_copy(office, folder, change_labels):
    shutil.copytree(office, folder)
    labels = pd.read_csv(folder / "positions.csv")
    labels.assign(x=change_labels(labels)).to_csv(folder / "positions.csv", index=False)
    return folder


def weights(run):
    return [
        run.record(folder)["weights"] for cell in run.manifest.cells for folder in (cell.folder, cell.encoder) if folder
    ]


def finished_work(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("[dw]*/**/*") if path.is_file()}


def test_nothing_depends_on_the_test_split(office, tmp_path):
    test_from_s = START_S + 0.85 * 90
    other = changed_copy(
        office, tmp_path / "other", lambda labels: labels.x.where(labels.time < test_from_s, 5 - labels.x)
    )
    header, *rows = (other / "csi.csv").read_text().splitlines()
    for number, row in enumerate(rows):
        if test_from_s <= float(row.rpartition(",")[2]) < START_S + 90:
            before, values, after = row.replace("]", "[").split("[")
            rows[number] = f"{before}[{values.replace('1', '2')}]{after}"
    (other / "csi.csv").write_text("\n".join([header, *rows, ""]))

    first, second = (
        run_locally(config_for(root, sweep={"trials": 3}), tmp_path / "runs" / root.name) for root in (office, other)
    )
    assert not np.allclose(*(run.dataset(run.manifest.cells[0]).load("test").features for run in (first, second)))
    assert all(a.test_error < b.test_error for a, b in zip(first.manifest.cells, second.manifest.cells, strict=True))
    assert first.trials.drop_columns("seconds") == second.trials.drop_columns("seconds")
    assert weights(first) == weights(second)
    bundles = [csiray.load(run).bundle.plain() | {"card": None} for run in (first, second)]
    assert bundles[0] == bundles[1]


def test_with_shuffled_labels_no_method_beats_constant(office, tmp_path):
    shuffled = changed_copy(
        office, tmp_path / "shuffled", lambda labels: np.random.default_rng(0).permutation(labels.x)
    )
    methods = [method.name for method in load_config("wsr_methods").methods]
    constant, *others = run_locally(config_for(shuffled, methods=methods), tmp_path / "run").manifest.cells
    assert len(others) == 14
    # A method that predicts nearly the mean can be ahead by chance, but not by more than this.
    assert min(cell.test_error for cell in others) > 0.97 * constant.test_error


def test_a_rerun_repeats_nothing_and_an_added_seed_costs_one_seed(office, tmp_path):
    config = config_for(office, methods=["crossl", "crossl_sma"])
    run_locally(config, tmp_path)
    before = finished_work(tmp_path)
    assert len(list(tmp_path.glob("work/encoders/*"))) == 1, "the two methods share their pre-training"
    run_locally(config, tmp_path)
    assert finished_work(tmp_path) == before
    run = run_locally(config, tmp_path, ["seeds=[0,1]"])
    assert before.items() <= finished_work(tmp_path).items()
    assert [len(list(tmp_path.glob(f"work/{kind}/*"))) for kind in ("encoders", "fits")] == [2, 4]
    assert len(run.manifest.cells) == 4
    assert csiray.load(run).card["simulated"], "the config names a folder that the simulator wrote"
    assert len(list(Path(run.best).iterdir())) == 2


def test_a_resumed_sweep_tries_what_an_undisturbed_one_does(office, tmp_path):
    config = config_for(
        office, methods=[{"name": "naive", "space": {"head.feature_share": {"low": 0.01, "high": 0.1}}}]
    )
    trials = []
    for name, budgets in {"undisturbed": [9], "resumed": [3, 7, 9]}.items():
        for budget in budgets:
            run_locally(config, tmp_path / name, [f"sweep.trials={budget}"], stage="sweep")
        trials.append(pd.read_parquet(tmp_path / name / "trials.parquet").drop(columns="seconds"))
    assert trials[0].params.nunique() == 9
    assert trials[0].equals(trials[1])


def test_results_have_the_designed_columns_and_best_follows_validation(office_run):
    results = office_run.results.to_pandas()
    keys = ["method", "variant", "seed", "fold", "label_ratio", "split", "stations", "subset"]
    assert list(results) == [*keys, "n", "metric", "value"]
    assert not results.duplicated([*keys, "metric"]).any()
    chosen = results.query("split == 'validation' and metric == 'rmse' and label_ratio == 1")
    errors = chosen.groupby(["method", "seed", "stations"]).value.mean().groupby("method").mean()
    assert office_run.manifest.best[0] == errors.idxmin() == csiray.load(office_run).card["method"]
    kept = office_run.predictions.to_pandas().query(
        "method == 'naive' and seed == 0 and label_ratio == 1 and stations == 8"
    )
    scored = results.query("method == 'naive' and seed == 0 and label_ratio == 1 and stations == 8 and split == 'test'")
    error = np.sqrt(np.mean((np.stack(kept.prediction) - np.stack(kept.target)) ** 2))
    assert scored.query("metric == 'rmse'").value.item() == pytest.approx(error)


def test_the_first_trial_is_table_3_and_optuna_opens_the_study(office_run):
    study = optuna.load_study(study_name="crossl_sma", storage=f"sqlite:///{office_run.path('optuna.db')}")
    first = {name.removeprefix("pretrain."): value for name, value in study.trials[0].params.items()}
    table_3 = {"learning_rate": 1.1e-4, "variance_weight": 5.4, "invariance_weight": 34, "covariance_weight": 1.4e-2}
    assert table_3.items() <= first.items()
    trials = office_run.trials.to_pandas().query("method == 'crossl_sma'")
    assert json.loads(trials.params[trials.value.idxmin()]) == study.best_params
    cell = next(cell for cell in office_run.manifest.cells if cell.method == "crossl_sma")
    assert cell.params.pretrain.invariance_weight == study.best_params["pretrain.invariance_weight"]


def test_only_the_encoders_of_the_results_are_kept(office_run):
    kept = {f"work/encoders/{path.parent.name}" for path in Path(office_run).glob("work/encoders/*/*")}
    assert kept == {cell.encoder for cell in office_run.manifest.cells if cell.encoder}


def test_after_cross_validation_the_best_is_refitted_on_everything(activity_run):
    bundle = csiray.load(activity_run).bundle
    assert bundle.card["trained_on"] == "all the data"
    assert bundle.weights not in weights(activity_run)


def test_a_sweep_searches_wicsnet_in_each_fold_by_itself(tmp_path):
    config = tiny_config("activity", methods=["wicsnet"], sweep={"trials": 2})
    studies = run_locally(config, tmp_path, ["params.train.epochs=1"], stage="sweep")
    trials = pd.read_parquet(tmp_path / "trials.parquet")
    assert trials.groupby("fold").size().tolist() == [2, 2, 2]
    for (_, scoring), (_, own) in zip(studies, trials.groupby("fold"), strict=True):
        best = json.loads(own.params[own.value.idxmin()])
        assert scoring.fit.params.train.learning_rate == best["train.learning_rate"]
        assert json.loads(own.params.iloc[0])["train.learning_rate"] == 0.01


def test_a_grid_crosses_parameters_and_data(office, tmp_path):
    grid = {"data.window.width_s": [0.5, 2], "head.leaf_size": [1, 4]}
    cells = run_locally(config_for(office, methods=["naive"], grid=grid), tmp_path).manifest.cells
    assert [cell.params.head.leaf_size for cell in cells] == [1, 4, 1, 4]
    assert cells[3].variant == "data.window.width_s=2, head.leaf_size=4"
    assert len({cell.dataset for cell in cells}) == 2


@pytest.mark.parametrize("sampling", ["random", "blocks"])
def test_label_subsets_are_nested(sampling):
    few, more = (label_rows(1000, ratio, sampling, seed=0) for ratio in (0.02, 0.1))
    assert (len(few), len(more)) == (20, 100)
    assert set(few) < set(more)
    assert ((np.diff(more) > 1).sum() < 6) == (sampling == "blocks")


@pytest.mark.parametrize("method", ["fusion", "crossl_sma"])
def test_adapting_to_another_room_reports_before_and_after(office, tmp_path, method):
    first = run_locally(config_for(office, methods=[method]), tmp_path / "first")
    simulate("office", str(tmp_path / "later"), seconds=90)
    later = changed_copy(tmp_path / "later", tmp_path / "mirrored", lambda labels: 1.02 - labels.x)
    config = config_for(later) | {"params": {"train": {"epochs": 15, "learning_rate": 4e-3}}}
    adapted = run_locally(config, tmp_path / "second", bundle=first.best)
    before, after = adapted.manifest.cells
    assert (before.variant, after.variant) == ("before", "after")
    assert adapted.record(before.folder)["weights"] == csiray.load(first).bundle.weights
    assert after.test_error < 0.5 * before.test_error
    assert csiray.load(adapted).bundle.weights == adapted.record(after.folder)["weights"]


def test_a_bundle_is_not_adapted_to_other_targets(office_run, office, tmp_path):
    with pytest.raises(InputError, match="has other targets"):
        run_locally(config_for(office), tmp_path, ["data.labels.targets={y: x}"], bundle=office_run.best)


def test_a_dry_run_counts_the_work():
    lines = describe_work(load_config("office_methods"))
    assert "crossl_sma: up to 30 trial(s), 3 crossl pre-training(s), 12 fit(s)" in "\n".join(lines)
    assert lines[-2].startswith("fusion")
    assert lines[-1].startswith(f"{15 * 3 * 4} fit(s) in all")
