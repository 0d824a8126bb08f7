"""The papers' own figures, for the experiment that a run repeats."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from csiray.report.findings import Findings

THEIRS = "Paper, on the authors' data"


@cache
def _by_experiment() -> dict[str, Any]:
    return yaml.safe_load(files("csiray.report").joinpath("published.yaml").read_text())


def window_tables(findings: Findings) -> list[dict[str, Any]]:
    """The CroSSL paper's tables; none unless the run repeats one of its experiments."""
    found = _by_experiment().get(findings.experiment or "")
    return found if isinstance(found, list) and not findings.classifies else []


def clip_figures(findings: Findings) -> dict[str, Any]:
    """The Wi-CSNet paper's figures; none unless the run repeats one of its experiments."""
    found = _by_experiment().get(findings.experiment or "")
    return found if isinstance(found, dict) and findings.dataset.inputs.clip else {}


def ours(findings: Findings) -> str:
    return "This run, on simulated data" if findings.simulated else "This run"
