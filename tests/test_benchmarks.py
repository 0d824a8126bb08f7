import importlib
import shutil
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"
SCRIPTS = {
    "broken": "figure('half done', 1, 's'); raise SystemExit(3)",
    "absent": "skip('no recordings')",
    "fine": """
import tempfile
open(__file__ + '.scratch', 'w').write(tempfile.mkdtemp())
compare('reading', 300, 'a peer', 100, 'MB/s')
compare('training', 4, 'a loop', 6, 's')
figure('a command', 0.4, 's', at_most=0.3)
figure('a command', 1234.5, 'MB', at_most=2000)
""",
}


@pytest.fixture
def page(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return importlib.import_module("page")


def test_the_page_is_what_the_last_measurements_give(page):
    assert page.PAGE.read_text() == page.render(), "Run: python benchmarks/page.py --no-run"
    assert {path.stem for path in (FOLDER / "measured").iterdir()} <= set(page.BENCHMARKS)


def test_a_failure_costs_no_other_figure_and_missed_targets_follow_from_the_rows(page, tmp_path, monkeypatch):
    (tmp_path / "measured").mkdir()
    shutil.copy(FOLDER / "rows.py", tmp_path)
    for name, body in SCRIPTS.items():
        (tmp_path / f"{name}.py").write_text(f'"""How {name} works."""\nfrom rows import *\n{body}')
    earlier = '{"hardware": "an older host", "rows": [{"what": "earlier", "value": 2, "unit": "s"}]}'
    (tmp_path / "measured/broken.json").write_text(earlier)
    for name, value in {"HERE": tmp_path, "PAGE": tmp_path / "page.md", "BENCHMARKS": {n: n for n in SCRIPTS}}.items():
        monkeypatch.setattr(page, name, value)
    monkeypatch.setattr(sys, "argv", ["page.py"])
    monkeypatch.setenv(page.INPUTS_VARIABLE, str(tmp_path))
    with pytest.raises(SystemExit, match=r"earlier figures: broken$"):
        page.main()

    text = page.PAGE.read_text()
    assert "| reading | a peer | 100 MB/s | 300 MB/s | 3.0 | [fine](#fine) |" in text
    assert "| a command | 0.4 s, 1,234 MB |" in text
    assert "on an older host.\n\nHow broken works." in text
    assert "half done" not in text
    assert [line for line in text.splitlines() if line.startswith("- ")] == [
        "- training: 4 s against 6 s for a loop, a ratio of 1.50. The aim is 2 ([fine](#fine)).",
        "- a command: 0.4 s. The aim is at most 0.3 ([fine](#fine)).",
        "- absent: not measured ([absent](#absent)).",
    ]
    assert not Path((tmp_path / "fine.py.scratch").read_text()).exists()
