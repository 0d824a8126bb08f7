import math

import pytest

from csiray.errors import InputError
from csiray.report import write_report
from csiray.report.blocks import Column, Number, Table
from csiray.report.exports import write_exports
from csiray.runs.folder import Run

TABLE = Table(
    "small",
    "Title",
    "100% of it.",
    [
        Column("@name", ["-x", "a_b"]),
        Column("1", [Number(0.123456, ".1%", 0.01, best=True), Number(math.nan)], "Score"),
        Column("2", [Number(-2.0), Number(3.0)], "Score"),
    ],
)


def test_csv_keeps_full_precision_and_runs_no_formula(tmp_path):
    write_exports([TABLE], str(tmp_path / "page.html"), simulated=False)
    assert (tmp_path / "tables" / "small.csv").read_text().splitlines() == [
        '"\'@name","Score: 1","Score: 1 (sd)","Score: 2"',
        '"\'-x",0.123456,0.01,-2',
        '"a_b",,,3',
    ]


def test_latex_has_groups_spreads_and_bold(tmp_path):
    write_exports([TABLE], str(tmp_path / "page.html"), simulated=False)
    lines = (tmp_path / "tables" / "small.tex").read_text().splitlines()
    assert r"\caption{Title. 100\% of it.}" in lines
    assert lines[lines.index(r"\toprule") + 1 : lines.index(r"\bottomrule")] == [
        r"\multicolumn{1}{c}{} & \multicolumn{2}{c}{Score} \\",
        r"\cmidrule(lr){2-3}",
        r"@name & 1 & 2 \\",
        r"\midrule",
        r"-x & \textbf{12.3\%} $\pm$ 1.0\% & -2 \\",
        r"a\_b & -- & 3 \\",
    ]


def test_markdown_has_spreads_and_bold(tmp_path):
    write_exports([TABLE], str(tmp_path / "page.html"), simulated=True)
    assert (tmp_path / "tables" / "small.md").read_text().splitlines() == [
        "Title. 100% of it. This run's data is simulated.",
        "",
        "| @name | Score: 1 | Score: 2 |",
        "| :-- | --: | --: |",
        "| -x | **12.3%** \N{PLUS-MINUS SIGN} 1.0% | -2 |",
        "| a\\_b | \N{EN DASH} | 3 |",
    ]


def test_a_papers_own_table_is_not_replaced(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/small.tex").write_text("the user's")
    with pytest.raises(InputError, match=r"small\.tex: no report wrote it"):
        write_exports([TABLE], str(tmp_path / "page.html"), simulated=False)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["the user's"]


def test_only_its_own_stale_files_are_removed(tmp_path):
    page = str(tmp_path / "page.html")
    write_exports([TABLE], page, simulated=False)
    for name in ("tables/mine.csv", "notes.txt"):
        (tmp_path / name).write_text("the user's")
    with (tmp_path / ".report-files").open("a") as ledger:
        ledger.write("\ntables/../notes.txt")
    write_exports([], page, simulated=False)
    assert [path.name for path in (tmp_path / "tables").iterdir()] == ["mine.csv"]
    assert (tmp_path / "notes.txt").exists()


def test_every_figure_and_table_on_the_page_is_exported(office_run, report_of):
    report = report_of(office_run)
    shown = [attributes["id"].split("-", 1) for tag, attributes in report.tags if tag == "figure"]
    figures = {name for kind, name in shown if kind == "figure"}
    assert figures == {
        "by-stations",
        "by-labels",
        "differences",
        "stations",
        "examples",
        "embeddings",
        "tuning",
        "curves",
    }
    assert {path.stem for path in (report.folder / "figures").iterdir()} == figures
    assert all(path.read_bytes().startswith(b"%PDF") for path in (report.folder / "figures").iterdir())
    for suffix in ("csv", "tex", "md"):
        exported = {path.stem for path in (report.folder / "tables").glob(f"*.{suffix}")}
        assert exported == {name for kind, name in shown if kind == "table"} | {"all-scores"}


def test_a_run_and_its_report_can_be_uris(factory_run, report_of, tmp_path):
    write_report([Run(f"file://{factory_run.folder}")], f"file://{tmp_path}/out/page.html")
    assert (tmp_path / "out" / "page.html").exists()
    for name in ("tables/scores.csv", "figures/examples.pdf"):
        assert (tmp_path / "out" / name).read_bytes() == (report_of(factory_run).folder / name).read_bytes()
