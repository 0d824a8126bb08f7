"""From runs to the files of their report."""

from collections.abc import Callable, Iterator, Sequence

from csiray import storage
from csiray.report import drawing
from csiray.report.blocks import Block, Chart, Section
from csiray.report.exports import write_exports
from csiray.report.findings import Findings
from csiray.report.page import render_page
from csiray.report.sections.answer import answer, facts
from csiray.report.sections.differences import differences
from csiray.report.sections.provenance import data, provenance
from csiray.report.sections.scores import scores
from csiray.report.sections.stations import stations
from csiray.runs.folder import Run

SECTIONS: dict[str, Callable[[Findings], Iterator[Block]]] = {
    "The answer": answer,
    "Scores": scores,
    "Is the lead real?": differences,
    "What to buy and where": stations,
    "Data": data,
    "Provenance": provenance,
}


def write_report(runs: Sequence[Run], path: str) -> None:
    """Write one run's page, with `tables/` and `figures/` beside it."""
    findings = Findings(runs[0])
    with drawing.house_style():
        sections = [Section(title, list(make(findings))) for title, make in SECTIONS.items()]
        sections = [section for section in sections if section.blocks]
        blocks = [block for section in sections for block in section.blocks]
        for block in blocks:
            if isinstance(block, Chart):
                drawing.settle(block.figure, "Simulated data" * findings.simulated)
        write_exports(blocks, path, simulated=findings.simulated)
        storage.write_bytes(path, render_page(runs[0].folder.rpartition("/")[2], facts(findings), sections).encode())
