"""From runs to the files of their report."""

from collections.abc import Callable, Iterator, Sequence

from csiray import storage
from csiray.errors import InputError
from csiray.report import drawing
from csiray.report.blocks import Block, Chart, Section
from csiray.report.comparison import compare
from csiray.report.exports import write_exports
from csiray.report.findings import Findings
from csiray.report.page import render_page
from csiray.report.sections.answer import answer, facts
from csiray.report.sections.classes import classes
from csiray.report.sections.clips import clips
from csiray.report.sections.curves import curves
from csiray.report.sections.differences import differences
from csiray.report.sections.embeddings import embeddings
from csiray.report.sections.examples import examples
from csiray.report.sections.grids import grids
from csiray.report.sections.papers import papers
from csiray.report.sections.provenance import data, provenance, public_path
from csiray.report.sections.scores import scores
from csiray.report.sections.stations import stations
from csiray.report.sections.tuning import tuning
from csiray.report.sections.uncertainty import uncertainty
from csiray.runs.folder import Run

SECTIONS: dict[str, list[Callable[[Findings], Iterator[Block]]]] = {
    "The answer": [answer],
    "Scores": [scores, grids],
    "Paired comparisons": [differences],
    "What to buy and where": [stations],
    "Uncertainty": [uncertainty],
    "Classes": [classes],
    "Clips and networks": [clips],
    "Predictions and embeddings": [examples, embeddings],
    "Beside the paper": [papers],
    "Tuning and training": [tuning, curves],
    "Data": [data],
    "Provenance": [provenance],
}


def write_report(runs: Sequence[Run], path: str) -> None:
    """Write the page of one run, with `tables/` and `figures/` beside it, or a page that compares several."""
    distinct = list({run.folder: run for run in runs}.values())
    if not distinct:
        raise InputError(f"{path}: name at least one run to report on.")
    named = dict(zip(_names(distinct), map(Findings, distinct), strict=True))
    with drawing.house_style():
        if len(named) > 1:
            sections = compare(named)
            _settle(sections, "")
            page = render_page(f"{len(named)} runs compared", list(named), sections)
        else:
            [(name, findings)] = named.items()
            sections = _sections(findings)
            _settle(sections, "Simulated data" * findings.simulated)
            write_exports(_blocks(sections), path, simulated=findings.simulated)
            page = render_page(name, facts(findings), sections)
    storage.write_bytes(path, page.encode(errors="replace"))


def _sections(findings: Findings) -> list[Section]:
    made = {title: [block for part in parts for block in part(findings)] for title, parts in SECTIONS.items()}
    return [Section(title, blocks) for title, blocks in made.items() if blocks]


def _blocks(sections: Sequence[Section]) -> list[Block]:
    return [block for section in sections for block in section.blocks]


def _settle(sections: Sequence[Section], footer: str) -> None:
    for block in _blocks(sections):
        if isinstance(block, Chart):
            drawing.settle(block.figure, footer)


def _names(runs: Sequence[Run]) -> list[str]:
    """The shortest ends of the runs' paths that tell them apart."""
    paths = [public_path(run.folder).rstrip("/").split("/") for run in runs]
    for depth in range(1, max(map(len, paths)) + 1):
        names = ["/".join(path[-depth:]) for path in paths]
        if len(set(names)) == len(names):
            return names
    return [f"{name} ({number})" for number, name in enumerate(names, 1)]
