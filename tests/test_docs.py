"""The pages' commands and Python blocks are run, on simulated captures at tiny sizes. What needs a radio, a cluster
or a download is parsed by the real command line instead, and its config is loaded."""

import re
import shlex
from pathlib import Path

import pytest
import typer
import yaml
from tests.doc_reader import Reader, blocks, commands, make_lab
from tests.own_modules import forgetting_modules

from csiray import cli
from csiray.config import load_config
from csiray.config.reference import reference
from csiray.runs.variants import list_variants

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def after_readme(tmp_path_factory):
    """The folder of someone who has followed the README. Its run is on a real Ray, and the other pages share it."""
    folder = make_lab(tmp_path_factory.mktemp("readme"))
    with Reader(folder, on_ray=True) as reader:
        reader.follow(README)
    assert reader.ran == ["csiray inspect", "csiray init", "csiray run", "csiray serve"]
    return folder


@pytest.mark.ray
@pytest.mark.parametrize("page", [page for page in PAGES[1:] if blocks(page)], ids=lambda page: page.name)
def test_a_page_can_be_followed(page, after_readme, tmp_path):
    with Reader(tmp_path, after=after_readme) as reader:
        reader.follow(page)
    if page.stem in ("own-captures", "extending", "report"):
        assert reader.ran
        assert not reader.skipped


@each_page
def test_every_command_parses_and_names_what_exists(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    quoted = re.findall(r"(?<!`)`((?:csiray|make|python|ray job) [^`]+)`", page.read_text())
    for line in [line for language, text in blocks(page) if language == "sh" for line in commands(text)] + quoted:
        words = [word for word in shlex.split(line, comments=True) if word != "&"]
        paths = [word for word in words if re.match(r"(benchmarks|examples|jobs|k8s|serve|tests)/[\w/.]+$", word)]
        assert [path for path in paths if not Path(path).exists()] == []
        if words[0] == "make":
            assert re.search(rf"^{words[1]}:", Path("Makefile").read_text(), re.MULTILINE)
        if job := next((path for path in paths if path.startswith("jobs/")), None):
            given = words[words.index(job) + 1 :]
            default = re.search(r'run_job\("(\w+)"', Path(job).read_text())[1]
            words = ["csiray", "run", *[default] * (not given or not re.fullmatch(r"\w[\w./]*", given[0])), *given]
        while re.match(r"[A-Z_]+=", words[0]) and words[1:]:
            words.pop(0)
        if words[0] == "csiray":
            check_command(
                words[1], [word.strip("[]") if word[:2] == "[-" else word for word in words[2:]], line in quoted
            )


def check_command(name, arguments, in_a_sentence):
    """A sentence may name a command without the arguments that it needs."""
    if name == "--help":
        return
    command = typer.main.get_command(cli.app).commands[name]
    try:
        given = command.make_context(name, arguments).params
    except typer.BadParameter as error:
        if in_a_sentence and type(error).__name__ == "MissingParameter":
            return
        raise
    if "config" in given:
        # A config of the reader's own cannot be loaded, so the overrides are tried on one of ours.
        own = given["config"] == "CONFIG" or (given["config"].endswith(".yaml") and not Path(given["config"]).exists())
        overrides = [override for override in given["overrides"] or () if "=" in override and "KEY" not in override]
        with forgetting_modules(ROOT / "examples"):
            assert list_variants(load_config("wsr" if own else given["config"], overrides))


def test_the_config_page_is_current_and_its_example_is_valid():
    page = (ROOT / "docs/config.md").read_text()
    assert page.endswith(reference())
    assert len(list_variants(load_config(yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])))) == 3


@each_page
def test_a_page_has_a_title_and_no_broken_link(page):
    text = page.read_text()
    assert text.startswith("# ")
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in README.read_text()] == []
