from base64 import b64decode
from functools import cache
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest
from tests.local import run_locally
from tests.report.planted import STATIONS, TARGET, clip_config, track_config

from csiray.report import write_report


class Written(HTMLParser):
    """A written report, read back as a browser and a spreadsheet would."""

    def __init__(self, path):
        super().__init__()
        self.folder, self.tags, self._pieces = path.parent, [], []
        self.feed(path.read_text())
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self._pieces.append(data)

    def has(self, name):
        return any(attributes.get("id") == name for _, attributes in self.tags)

    def svg(self, name):
        at = next(at for at, (_, attributes) in enumerate(self.tags) if attributes.get("id") == f"figure-{name}")
        return ElementTree.fromstring(b64decode(self.tags[at + 1][1]["src"].partition(",")[2]))

    def figure_text(self, name):
        return [element.text for element in self.svg(name).findall(".//{*}text")]

    def table(self, name, index=0):
        return pd.read_csv(self.folder / "tables" / f"{name}.csv", index_col=index)


@pytest.fixture(scope="session")
def report_of(tmp_path_factory):
    @cache
    def write(*runs):
        path = tmp_path_factory.mktemp("report") / "report.html"
        write_report(runs, str(path))
        return Written(path)

    return write


@pytest.fixture(scope="session")
def planted_config(tmp_path_factory):
    """Four stations with awkward names, each more useful than the one before."""
    strengths = dict(zip(STATIONS, (0, 0.15, 0.4, 2), strict=True))
    return track_config(tmp_path_factory.mktemp("planted"), strengths, TARGET)


@pytest.fixture(scope="session")
def planted_run(planted_config, tmp_path_factory):
    grid = {"augment.erase_span": [[0.1, 0.2], [0.7, 0.9]], "head.leaf_size": [1, 4, 16]}
    methods = ["constant", "ensemble", "crossl_sma", {"name": "erasing", "grid": grid}]
    settings = {"methods": methods, "experiment": "office", "label_ratios": [0.1, 1.0], "seeds": [0, 1]}
    return run_locally(planted_config | settings, tmp_path_factory.mktemp("run") / "<i>R&D")


@pytest.fixture(scope="session")
def clip_run(tmp_path_factory):
    methods = ["constant", "resnet18", "as_resnet18", "wicsnet"]
    classes = ["=1+1", "$a_{b$", "<u>walk"]
    config = clip_config(tmp_path_factory.mktemp("clips"), classes, methods=methods, experiment="hhi", seeds=[0, 1])
    return run_locally(config, tmp_path_factory.mktemp("run"))
