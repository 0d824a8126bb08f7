"""What the run was made from."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from csiray import storage
from csiray.config.dotted import merge
from csiray.datasets.planning import describe_dataset
from csiray.report.blocks import Block, Column, Listing, Table, Text, counted
from csiray.report.findings import Entrant, Findings

_MOST_LINES = 16
_CREDENTIALS = re.compile(r"://[^@]*:[^@]*@")


def public_path(path: str) -> str:
    """Reports get passed around, and a URI can hold keys before its host or in its query."""
    return _CREDENTIALS.sub("://", path.partition("?")[0]) if storage.is_uri(path) else path


def public_config(findings: Findings) -> dict[str, Any]:
    """Callbacks' arguments can hold keys too."""
    root, sweep = findings.config["data"]["root"], findings.config["sweep"]
    callbacks = {name: dict.fromkeys(arguments, "(hidden)") for name, arguments in sweep["callbacks"].items()}
    return merge(findings.config, {"data": {"root": root and public_path(root)}, "sweep": {"callbacks": callbacks}})


def source(findings: Findings) -> str:
    data = findings.config["data"]
    return f"simulated {data['simulate']['scene']}" if data["root"] is None else public_path(data["root"])


def data(findings: Findings) -> Iterator[Block]:
    dataset = findings.dataset
    target = dataset.target
    targets = f"pictures of {target.size[0]} x {target.size[1]} pixels" if target.size else ", ".join(target.names)
    yield Text(
        f"{counted(len(dataset.recordings), 'recording')} from {source(findings)}. "
        f"Stations: {', '.join(dataset.inputs.stations)}. {'Classes' if findings.classifies else 'Targets'}: {targets}."
    )
    users: dict[str, Entrant] = {}
    for entrant in findings.ranked:
        users.setdefault(findings.best_cell(entrant).dataset, entrant)
    for key, entrant in users.items():
        lines = describe_dataset(findings.dataset_of(entrant))
        title = f"Dataset {key}" + f", as used by {entrant}" * (len(users) > 1)
        yield Listing(title, "\n".join(lines), folded=key != dataset.key or len(lines) > _MOST_LINES)


def provenance(findings: Findings) -> Iterator[Block]:
    recorded = {"run": public_path(findings.run.folder)} | findings.run.manifest.provenance
    values = [
        ", ".join(f"{name} {part}" for name, part in value.items()) if isinstance(value, dict) else str(value)
        for value in recorded.values()
    ]
    columns = [Column("Item", list(recorded)), Column("Value", values)]
    yield Table("provenance", "Where and when the run was evaluated", "", columns)
    config = yaml.safe_dump(public_config(findings), sort_keys=False, allow_unicode=True)
    yield Listing("The resolved config", config, folded=True)
