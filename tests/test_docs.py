import re
from pathlib import Path

import pytest
import yaml

from csiray.config import load_config
from csiray.config.reference import reference
from csiray.runs.variants import list_variants

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def first_block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_config_page_is_current_and_its_example_is_valid():
    assert (ROOT / "docs/config.md").read_text().endswith(reference())
    assert len(list_variants(load_config(yaml.safe_load(first_block("config.md", "yaml"))))) == 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_has_a_title_and_no_broken_link(page):
    text = page.read_text()
    assert text.startswith("# ")
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
