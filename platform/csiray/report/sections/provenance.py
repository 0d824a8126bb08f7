"""What the run was made from."""

from collections.abc import Iterator

import yaml

from csiray.datasets.planning import describe_dataset
from csiray.report.blocks import Block, Column, Listing, Table, Text, counted
from csiray.report.findings import Findings

_MOST_LINES = 16


def source(findings: Findings) -> str:
    data = findings.config["data"]
    return f"simulated {data['simulate']['scene']}" if findings.simulated else data["root"]


def data(findings: Findings) -> Iterator[Block]:
    dataset = findings.dataset
    target = dataset.target
    targets = f"pictures of {target.size[0]} x {target.size[1]} pixels" if target.size else ", ".join(target.names)
    yield Text(
        f"{counted(len(dataset.recordings), 'recording')} from {source(findings)}. "
        f"Stations: {', '.join(dataset.inputs.stations)}. {'Classes' if findings.classifies else 'Targets'}: {targets}."
    )
    users = {findings.best_cell(entrant).dataset: entrant for entrant in reversed(findings.ranked)}
    for key, entrant in reversed(users.items()):
        lines = describe_dataset(findings.run.dataset(findings.best_cell(entrant)).manifest)
        title = f"Dataset {key}" + f", as used by {entrant}" * (len(users) > 1)
        yield Listing(title, "\n".join(lines), folded=key != dataset.key or len(lines) > _MOST_LINES)


def provenance(findings: Findings) -> Iterator[Block]:
    recorded = {"run": findings.run.folder} | findings.run.manifest.provenance
    values = [
        ", ".join(f"{name} {part}" for name, part in value.items()) if isinstance(value, dict) else str(value)
        for value in recorded.values()
    ]
    columns = [Column("Item", list(recorded)), Column("Value", values)]
    yield Table("provenance", "Where and when the run was evaluated", "", columns)
    config = yaml.safe_dump(findings.config, sort_keys=False, allow_unicode=True)
    yield Listing("The resolved config", config, folded=True)
