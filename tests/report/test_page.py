"""What the page says, and that it copes with every shape of run."""

import shutil
import subprocess
import sys
from copy import copy

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from tests.local import run_locally
from tests.report.planted import STATIONS, TARGET, track_config

from csiray.config.dotted import merge
from csiray.report import summarize


def altered(run, **fields):
    changed = copy(run)
    changed.manifest = run.manifest.model_copy(update=fields)
    return changed


def with_column(table, name, values):
    return table.set_column(table.column_names.index(name), name, values)


def test_it_opens_with_the_chosen_model_and_its_score(office_run, report_of):
    report, chosen = report_of(office_run), office_run.manifest.best[0]
    opening = report.text[: report.text.index("Scores")]
    score = report.table("scores").loc[chosen, "Test RMSE by station count: 8"]
    assert f"{chosen} has the lowest validation error of the 3 models compared. Its test RMSE is {score:.4f}" in opening
    assert "The data is simulated" in opening
    assert "The protocol is strict" in opening
    assert "With 20% of the training labels" in opening
    assert ("p", {"class": "alarm"}) not in report.tags


def test_results_from_simulated_data_say_so_in_every_format(office_run, planted_run, report_of):
    for run, simulated in ((office_run, True), (planted_run, False)):
        report = report_of(run)
        assert ("Simulated data" in report.figure_text("by-stations")) == simulated
        assert ("SIMULATED" in summarize(run)) == simulated
        for suffix in ("csv", "tex"):
            assert ("simulated" in (report.folder / "tables" / f"scores.{suffix}").read_text()) == simulated


def test_the_page_needs_no_other_file(planted_run, report_of):
    tags = report_of(planted_run).tags
    links = [value for _, attributes in tags for name, value in attributes.items() if name in ("src", "href")]
    assert len(links) > 10
    assert all(link.startswith(("#", "data:")) for link in links)
    assert not {"script", "link", "iframe"} & {tag for tag, _ in tags}


def test_names_stay_text(planted_run, clip_run, report_of):
    report = report_of(planted_run)
    assert all(name in report.text for name in (*STATIONS, TARGET, "<i>R&D"))
    assert set(STATIONS) <= set(report.figure_text("stations"))
    assert TARGET in report.figure_text("examples")
    assert "'=SUM(A1)" in report.table("station-values").index
    latex = (report.folder / "tables" / "station-values.tex").read_text()
    assert r"\$\textbackslash{}bad\{\$ 50\% &" in latex
    assert r"{[}a;b{]} \& c &" in latex
    assert {"=1+1", "$a_{b$", "<u>walk"} <= set(report_of(clip_run).figure_text("confusion"))
    assert "u" not in {tag for tag, _ in report_of(clip_run).tags}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_tables_compile(planted_run, clip_run, report_of, tmp_path):
    tables = [path.read_text() for run in (planted_run, clip_run) for path in report_of(run).folder.glob("*/*.tex")]
    body = "\\clearpage\n".join(tables)
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "all.tex").write_text(document)
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "all.tex"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-2000:]


def test_a_method_has_one_colour(planted_run, office_run, report_of):
    for run, figure in ((planted_run, "by-stations"), (office_run, "by-labels"), (office_run, "curves")):
        assert any("#6a2fb0" in element.get("style", "") for element in report_of(run).svg(figure).iter())
    assert ("i", {"class": "swatch", "style": "background: #6a2fb0"}) in report_of(planted_run).tags


def test_published_figures_appear_only_beside_their_experiment(planted_run, clip_run, office_run, report_of):
    report, theirs = report_of(planted_run), "Paper, on the authors' data"
    assert report.table("paper-table-iv", theirs).loc["crossl_sma", "10% of labels: 4 stations"] == 0.0353
    own = report.table("all-scores", ["Method", "Label ratio", "Stations"]).sort_index().loc[("crossl_sma", 0.1, 4)]
    assert report.table("our-table-iv").loc["crossl_sma", "10% of labels: 4 stations"] == own["Test"].item()
    tuned = report.table("tuned-values", ["Method", "Parameter"])
    assert tuned.loc[("crossl_sma", "pretrain.invariance_weight"), theirs] == 34
    assert not report.has("table-paper-table-vi")
    models = report_of(clip_run).table("paper-table-5")
    assert (models.loc["Wi-CSNet", "Measured"], models.loc["wicsnet", "Measured"]) == (theirs, "This run")
    assert "authors" not in report_of(office_run).text


def test_pictures_are_shown(factory_run, report_of):
    report = report_of(factory_run)
    assert {"truth", "1 station", "3 stations"} <= set(report.figure_text("examples"))
    assert report.svg("examples").find(".//{*}image") is not None
    assert "This run has no constant baseline" in report.text


def test_one_method_and_one_station(report_of, tmp_path):
    config = track_config(tmp_path / "data", {"only": 2}, methods=["naive"])
    run = run_locally(config, tmp_path / "run")
    report = report_of(run)
    assert "naive is the only model of this run" in report.text
    assert not any(map(report.has, ("figure-by-stations", "table-differences", "table-best-stations")))
    assert summarize(run).splitlines()[-1].split() == ["*", "naive", f"{run.manifest.cells[0].test_error:.4f}"]


def test_stations_that_are_never_heard_together(report_of, tmp_path):
    config = track_config(tmp_path / "data", {"a": 2, "b": 1, "lost": 1}, methods=["constant", "crossl_sma"])
    np.save(tmp_path / "data" / "s2.npy", np.load(tmp_path / "data" / "s2.npy")[:350])
    report = report_of(run_locally(config, tmp_path / "run"))
    assert "with 2 stations" in report.text
    assert list(report.table("best-stations").index) == [1, 2]
    assert report.table("station-values").index[-1] == "lost"
    assert "nan" not in report.text.lower().split()


def test_classes_from_windows(report_of, tmp_path):
    config = track_config(tmp_path / "data", {"a": 2, "b": 1}, methods=["crossl_sma"])
    config["data"]["labels"] |= {"targets": None, "classes": "x", "rows": "samples"}
    labels = tmp_path / "data" / "labels.csv"
    rows = np.loadtxt(labels, delimiter=",", skiprows=1)
    labels.write_text("time,x\n" + "".join(f"{time},{'left' if x < 0 else 'right'}\n" for time, x in rows))
    report = report_of(run_locally(config, tmp_path / "run"))
    assert {"left", "right"} <= set(report.figure_text("embeddings"))
    assert list(report.table("class-accuracy").index) == ["left", "right"]


def test_it_is_loud_when_nothing_beats_constant(report_of, tmp_path):
    config = track_config(tmp_path / "data", {"noise": 0}, methods=["constant", "naive"])
    run = run_locally(config, tmp_path / "run")
    assert run.manifest.best[0] == "constant"
    assert "WARNING: Nothing beats constant" in summarize(run)
    assert ("p", {"class": "alarm"}) in report_of(run).tags
    assert "The answer Nothing beats constant" in report_of(run).text


def test_it_is_loud_when_the_choice_loses_on_test_data(office_run):
    assert "WARNING" not in summarize(office_run)
    run, results = copy(office_run), office_run.results
    flattered = pc.and_(pc.equal(results["method"], "constant"), pc.equal(results["split"], "test"))
    run.results = with_column(results, "value", pc.if_else(flattered, 1e-3, results["value"]))
    assert f"WARNING: {run.manifest.best[0]} does not beat constant" in summarize(run)


def test_failed_trials_and_a_method_that_is_not_installed(factory_run, report_of):
    name = "gone.module:METHOD"
    cells = [cell.model_copy(update={"method": name}) for cell in factory_run.manifest.cells]
    run = altered(factory_run, cells=cells, best=(name, ""))
    for table in ("results", "predictions"):
        rows = getattr(factory_run, table)
        setattr(run, table, with_column(rows, "method", pa.repeat(name, len(rows))))
    endings = [("fail", None, "it <diverged>"), ("pruned", 0.1, None), ("complete", 0.2, None)]
    shared = {"method": name, "variant": "", "fold": 0, "seconds": 1.0, "params": '{"train.learning_rate": 0.1}'}
    trials = [
        shared | {"number": number, "state": state, "value": value, "error": error}
        for number, (state, value, error) in enumerate(endings)
    ]
    run.trials = pa.Table.from_pylist(trials, factory_run.trials.schema)
    report = report_of(run)
    assert "trial 0: it <diverged>" in report.text
    shown = report.table("trials").loc[name]
    assert (shown["Trials: Failed"], shown["Trials: Pruned"], shown["Validation RMSE: Best trial"]) == (1, 1, 0.2)
    assert not report.has("figure-embeddings")


def test_an_adapted_model_is_shown_before_and_after(report_of, tmp_path):
    source = run_locally(track_config(tmp_path / "old", {"a": 2, "b": 1}, methods=["fusion"]), tmp_path / "source")
    run = run_locally(track_config(tmp_path / "new", {"a": -2, "b": -1}), tmp_path / "adapted", bundle=source.best)
    report, errors = report_of(run), {cell.variant: cell.test_error for cell in run.manifest.cells}
    assert f"RMSE is {errors['after']:.4f} against {errors['before']:.4f} before fine-tuning" in report.text
    assert {"before", "after"} <= set(report.figure_text("by-stations"))
    assert "fusion (before)" in summarize(run)


def test_two_runs_are_compared(planted_run, planted_config, office_run, report_of, tmp_path):
    other = run_locally(planted_config | {"methods": ["naive"]}, tmp_path / "other")
    report = report_of(planted_run, other)
    errors = {}
    for run in (planted_run, other):
        cells = [cell for cell in run.manifest.cells if (cell.method, cell.variant) == run.manifest.best]
        errors[run] = next(cell.test_error for cell in cells if (cell.seed, cell.label_ratio) == (0, 1))
    assert "These runs share their dataset" in report.text
    assert f"other{errors[planted_run] - errors[other]:+.4f}" in report.text
    assert "seeds[0, 1][0]" in report.text
    assert [path.name for path in report.folder.iterdir()] == ["report.html"]

    mixed = report_of(planted_run, office_run)
    assert "These runs do not share one dataset" in mixed.text
    assert not mixed.has("table-against-0")


def test_keys_in_the_config_stay_out_of_the_page(planted_run, office_run, report_of):
    secrets = {
        "data": {"root": "s3://id:hunter2@bucket/room?secret_key=hunter2"},
        "sweep": {"callbacks": {"wandb": {"api_key": "hunter2"}}},
    }
    run = altered(planted_run, config=merge(planted_run.manifest.config, secrets))
    for report in (report_of(run), report_of(run, office_run)):
        assert "s3://bucket/room" in report.text
        assert "hunter2" not in report.text


def test_the_report_does_not_import_ray():
    check = "import sys, csiray.report; sys.exit('ray' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
