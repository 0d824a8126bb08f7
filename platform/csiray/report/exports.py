"""Tables as CSV, LaTeX and Markdown and figures as PDF, beside the page."""

import math
import re
from collections.abc import Iterable
from itertools import accumulate

import pyarrow as pa

from csiray import storage
from csiray.bundle.tables import csv_bytes
from csiray.errors import InputError
from csiray.report.blocks import Block, Chart, Column, Entry, Number, Table
from csiray.report.drawing import pdf_bytes

_LEDGER = ".report-files"
_OUR_FILE = re.compile(r"tables/[a-z0-9-]+\.(csv|tex|md)|figures/[a-z0-9-]+\.pdf")
_MARKDOWN = str.maketrans(
    {character: f"\\{character}" for character in "\\`*_[]<>|&~$"} | {chr(code): " " for code in range(32)}
)
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a line break, LaTeX would take a bare [ or * as the break's argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {chr(code): " " for code in range(32)}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{EN DASH}": "--",
        "\N{PLUS-MINUS SIGN}": r"$\pm$",
    }
)


def write_exports(blocks: Iterable[Block], page: str, *, simulated: bool) -> None:
    """A ledger lists what is written, so that a report replaces and removes its own files and nobody else's."""
    folder, files = storage.parent(page), {}
    for block in blocks:
        if isinstance(block, Table):
            files[f"tables/{block.name}.csv"] = csv_bytes(_arrow(block, simulated))
            files[f"tables/{block.name}.tex"] = _latex(block, simulated).encode()
            files[f"tables/{block.name}.md"] = _markdown(block, simulated).encode()
        elif isinstance(block, Chart):
            files[f"figures/{block.name}.pdf"] = pdf_bytes(block.figure)
    ledger = storage.join(folder, _LEDGER)
    earlier = storage.read_bytes(ledger).decode(errors="replace").splitlines() if storage.exists(ledger) else []
    for name in files:
        if name not in earlier and storage.exists(path := storage.join(folder, name)):
            raise InputError(f"{path}: no report wrote it, and this one would. Move it, or choose another --out.")
    for name in earlier:
        if name not in files and _OUR_FILE.fullmatch(name):
            storage.remove(storage.join(folder, name))
    storage.write_bytes(ledger, "\n".join(files).encode())
    for name, content in files.items():
        storage.write_bytes(storage.join(folder, name), content)


def _caption(table: Table, simulated: bool) -> str:
    return f"{table.title}. {table.caption}" + " This run's data is simulated." * simulated


def _heading(column: Column) -> str:
    return f"{column.group}: {column.title}" if column.group else column.title


def _arrow(table: Table, simulated: bool) -> pa.Table:
    columns: list[tuple[str, pa.Array]] = []
    for column in table.columns:
        title = _heading(column)
        numbers = [entry for entry in column.entries if isinstance(entry, Number)]
        if not column.numeric:
            columns.append((title, pa.array(map(str, column.entries), pa.string())))
            continue
        columns.append((title, _floats(number.value for number in numbers)))
        if any(number.spread_text for number in numbers):
            columns.append((f"{title} (sd)", _floats(number.spread for number in numbers)))
    if simulated:
        columns.append(("Data of this run", pa.repeat("simulated", len(table.rows))))
    return pa.table([values for _, values in columns], names=[title for title, _ in columns])


def _floats(values: Iterable[float]) -> pa.Array:
    return pa.array([None if math.isnan(value) else float(value) for value in values], pa.float64())


def _markdown(table: Table, simulated: bool) -> str:
    rows = [
        [_heading(column).translate(_MARKDOWN) for column in table.columns],
        ["--:" if column.numeric else ":--" for column in table.columns],
        *(map(_markdown_entry, row) for row in table.rows),
    ]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([_caption(table, simulated).translate(_MARKDOWN), "", *lines, ""])


def _markdown_entry(entry: Entry) -> str:
    text = str(entry).translate(_MARKDOWN)
    if not isinstance(entry, Number):
        return text
    text = f"**{text}**" if entry.best else text
    return f"{text} \N{PLUS-MINUS SIGN} {entry.spread_text}" if entry.spread_text else text


def _latex(table: Table, simulated: bool) -> str:
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_caption(table, simulated).translate(_LATEX)}}}",
        rf"\label{{tab:{table.name}}}",
        rf"\begin{{tabular}}{{{''.join('r' if column.numeric else 'l' for column in table.columns)}}}",
        r"\toprule",
    ]
    if groups := table.groups:
        ends = accumulate(span for _, span in groups)
        rules = [(end - span + 1, end) for (group, span), end in zip(groups, ends, strict=True) if group]
        lines.append(_row(rf"\multicolumn{{{span}}}{{c}}{{{group.translate(_LATEX)}}}" for group, span in groups))
        lines.append(" ".join(rf"\cmidrule(lr){{{first}-{last}}}" for first, last in rules))
    lines += [_row(column.title.translate(_LATEX) for column in table.columns), r"\midrule"]
    lines += [_row(map(_latex_entry, row)) for row in table.rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_entry(entry: Entry) -> str:
    text = str(entry).translate(_LATEX)
    if not isinstance(entry, Number):
        return text
    text = rf"\textbf{{{text}}}" if entry.best else text
    return rf"{text} $\pm$ {entry.spread_text.translate(_LATEX)}" if entry.spread_text else text
