"""The tables against plain loops over results.parquet."""

import math
from itertools import combinations, permutations
from statistics import mean, stdev

import numpy as np
import pytest
from tests.local import run_locally
from tests.report.planted import STATIONS

from csiray.evaluation.statistics import paired_difference, resample_errors
from csiray.report.placement import Placement


def select(rows, **wanted):
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]


def split_by(rows, name):
    return [select(rows, **{name: value}) for value in sorted({row[name] for row in rows})]


def average(rows):
    return mean(row["value"] for row in rows)


def by_seed(rows):
    """Subsets, then station counts, then folds."""
    return [
        mean(mean(map(average, split_by(fold, "stations"))) for fold in split_by(seed, "fold"))
        for seed in split_by(rows, "seed")
    ]


def results(run, metric="rmse", **wanted):
    return select(run.results.to_pylist(), metric=metric, **wanted)


def chosen_results(run, **wanted):
    method, variant = run.manifest.best
    return results(run, method=method, variant=variant, label_ratio=1, **wanted)


@pytest.mark.parametrize(
    ("fixture", "metric", "title"), [("office_run", "rmse", "RMSE"), ("activity_run", "accuracy", "accuracy")]
)
def test_scores_by_station_count(request, report_of, fixture, metric, title):
    run = request.getfixturevalue(fixture)
    table = report_of(run).table("scores")
    assert table.index[0] == run.manifest.best[0]
    assert set(table.index) == {cell.method for cell in run.manifest.cells}
    for method, shown in table.iterrows():
        rows = results(run, method=method, metric=metric, label_ratio=1)
        for same_count in split_by(select(rows, split="test"), "stations"):
            column = f"Test {title} by station count: {same_count[0]['stations']}"
            assert shown[column] == pytest.approx(mean(by_seed(same_count)))
        for split in ("test", "validation"):
            expected = mean(by_seed(select(rows, split=split)))
            assert shown[f"Mean over counts: {split.capitalize()}"] == pytest.approx(expected)


def test_label_ratios_with_spread_and_worst_subset(office_run, report_of):
    report, rows = report_of(office_run), results(office_run, split="test")
    scores, worst = report.table("scores-by-labels"), report.table("worst-subsets")
    dataset = office_run.dataset(office_run.manifest.cells[0])
    for ratio in (0.2, 1):
        for stations, title in ((1, "1 station"), (4, "4 stations"), (8, "8 stations")):
            column = f"{ratio:.0%} of labels ({math.ceil(ratio * len(dataset.load('train')))}): {title}"
            for method in ("constant", "naive", "crossl_sma"):
                own = select(rows, method=method, label_ratio=ratio, stations=stations)
                assert scores.loc[method, column] == pytest.approx(mean(by_seed(own)))
                assert scores.loc[method, f"{column} (sd)"] == pytest.approx(stdev(by_seed(own)), abs=1e-12)
                assert worst.loc[method, column] == pytest.approx(max(map(average, split_by(own, "subset"))))
    assert f"{len(dataset.load('validation'))} validation labels were used besides" in report.text


def test_the_worst_subset_for_classes_is_the_least_accurate(activity_run, report_of):
    rows = chosen_results(activity_run, split="test", metric="accuracy", stations=1)
    worst = min(split_by(rows, "subset"), key=average)
    shown = report_of(activity_run).table("all-scores", "Stations").loc[1]
    assert (shown["Worst test"], shown["Worst subset"]) == (pytest.approx(average(worst)), worst[0]["subset"])


def test_paired_differences(office_run, report_of):
    def errors(method):
        cells = [cell for cell in office_run.manifest.cells if (cell.method, cell.label_ratio) == (method, 0.2)]
        scores = [office_run.scores(cell, "test") for cell in cells]
        return resample_errors("regression", [scores]), scores[0].samples.shape[1]

    chosen, rows = office_run.manifest.best[0], results(office_run, split="test", label_ratio=0.2)
    table = report_of(office_run).table("differences", ["Labels", "Against"]).loc["20%"]
    assert len(table) == 2
    for method, shown in table.iterrows():
        theirs, ours = (mean(by_seed(select(rows, method=name))) for name in (method, chosen))
        assert shown["Advantage"] == pytest.approx(theirs - ours)
        expected = paired_difference(errors(method)[0], *errors(chosen))
        assert (shown["95% interval: from"], shown["95% interval: to"]) == pytest.approx((expected.low, expected.high))
        assert (shown["Verdict"] == "better") == (expected.low > 0)


def test_other_features_are_paired_and_other_windows_are_not(planted_config, report_of, tmp_path):
    methods = ["fusion", "naive", {"name": "constant", "grid": {"data.window.labeled_hz": [4]}}]
    run = run_locally(planted_config | {"methods": methods}, tmp_path)
    chosen, other = sorted(run.manifest.cells[:2], key=lambda cell: cell.validation_error)
    assert len({cell.dataset for cell in run.manifest.cells}) == 3
    table = report_of(run).table("differences")
    assert list(table.index) == [other.method]
    assert table.loc[other.method, "Advantage"] == pytest.approx(other.test_error - chosen.test_error)


def test_best_stations_are_picked_on_validation_and_shown_with_test_scores(planted_run, report_of):
    table = report_of(planted_run).table("best-stations")
    validation, test = (chosen_results(planted_run, split=split) for split in ("validation", "test"))
    for k in range(1, 5):
        best = min(combinations(STATIONS, k), key=lambda names: average(select(validation, subset=",".join(names))))
        assert table.loc[k, "Best stations"].removeprefix("'") == ", ".join(best)
        assert table.loc[k, "Test RMSE: These"] == pytest.approx(average(select(test, subset=",".join(best))))


def test_a_better_test_score_does_not_change_the_pick():
    subsets = np.array([[1, 0], [0, 1], [1, 1]], bool)
    placement = Placement(subsets, validation=np.array([0.5, 0.4, np.nan]), test=np.array([0.1, 0.9, 0.05]))
    assert placement.best_by_count() == {1: 1}


def test_station_values_differ_from_shapley_values_by_a_constant_and_a_factor(planted_run, report_of):
    rows = chosen_results(planted_run, split="validation")

    def error(names):
        return average(select(rows, subset=",".join(sorted(names, key=STATIONS.index)))) if names else 0

    def shapley(station):
        earlier = [order[: order.index(station)] for order in permutations(STATIONS)]
        return mean(error(names) - error((*names, station)) for names in earlier)

    table = report_of(planted_run).table("station-values").rename(index=lambda name: name.removeprefix("'"))
    assert table.index[0] == STATIONS[-1]
    for station in STATIONS:
        assert table.loc[station, "Value: Validation"] == pytest.approx((4 * shapley(station) + error(STATIONS)) / 3)
        alone = chosen_results(planted_run, split="test", subset=station)
        assert table.loc[station, "Test RMSE: Alone"] == pytest.approx(average(alone))


def test_the_heatmap_puts_each_variant_in_its_cell(planted_run, report_of):
    rows = results(planted_run, method="erasing", split="test", label_ratio=1, stations=1)
    text = report_of(planted_run).figure_text("grid-1")
    variants = [
        f"augment.erase_span={span}, head.leaf_size={leaf}" for span in ([0.1, 0.2], [0.7, 0.9]) for leaf in (1, 4, 16)
    ]
    cells = text[text.index("1 station") - 6 :][:6]
    assert list(map(float, cells)) == pytest.approx([average(select(rows, variant=v)) for v in variants], abs=5e-4)
    assert {"[0.1, 0.2]", "[0.7, 0.9]", "augment.erase_span", "head.leaf_size"} <= set(text)


def test_coverage_and_interval_widths(planted_run, report_of):
    report, (method, variant) = report_of(planted_run), planted_run.manifest.best
    shown = report.table("coverage").iloc[0]
    for stations in (1, 4):
        rows = chosen_results(planted_run, metric="coverage", split="test", stations=stations)
        assert shown[f"Coverage by station count: {stations}"] == pytest.approx(average(rows))
    cells = [
        cell
        for cell in planted_run.manifest.cells
        if (cell.method, cell.variant, cell.label_ratio) == (method, variant, 1)
    ]
    scale = planted_run.dataset(cells[0]).load("train").target.std()
    radius = scale * mean(planted_run.scores(cell, "validation").thresholds[-1] for cell in cells)
    assert report.table("interval-widths").loc[4].item() == pytest.approx(radius)


def test_tuned_values_are_the_best_trial(office_run, report_of):
    report = report_of(office_run)
    trials = select(office_run.trials.to_pylist(), method="crossl_sma")
    assert report.table("trials").loc["crossl_sma", "Validation RMSE: Best trial"] == pytest.approx(
        min(trial["value"] for trial in trials)
    )
    params = next(cell.params for cell in office_run.manifest.cells if cell.method == "crossl_sma")
    shown = report.table("tuned-values", ["Method", "Parameter"]).loc["crossl_sma", "pretrain.learning_rate"]
    assert float(shown["This run, on simulated data"]) == pytest.approx(params.pretrain.learning_rate, rel=5e-3)


def test_class_tables_agree_with_the_stored_predictions(clip_run, report_of):
    report, rows = report_of(clip_run), clip_run.predictions.to_pylist()
    accuracy, confusion, overview = (report.table(name) for name in ("class-accuracy", "confusion", "classes"))
    chosen = select(rows, method=clip_run.manifest.best[0])
    for label, shown in accuracy.iterrows():
        name = label.removeprefix("'")
        own = select(rows, method="wicsnet", target=name)
        assert shown["Samples"] == 6
        assert shown["Accuracy: wicsnet"] == pytest.approx(len(select(own, prediction=name)) / len(own))
        for column, count in confusion.loc[label].items():
            assert count == len(select(chosen, target=name, prediction=column.removeprefix("Predicted: ")))
    tested = select(clip_run.results.to_pylist(), method="wicsnet", split="test")
    assert overview.loc["wicsnet", "Macro-F1"] == pytest.approx(average(select(tested, metric="macro_f1")))
    folds = list(map(average, split_by(select(tested, metric="accuracy"), "fold")))
    assert overview.loc["wicsnet", "Accuracy of a fold: Lowest"] == pytest.approx(min(folds))
    ablation = report.table("ablation")
    assert list(ablation.index) == ["wicsnet", "as_resnet18", "resnet18"]
    assert ablation.loc["wicsnet", "This run: Accuracy"] == pytest.approx(mean(folds))
