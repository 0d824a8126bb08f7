"""The tables of `docs/config.md`, from the config's types: `python -m csiray.config.reference`."""

import json
from collections.abc import Iterator
from typing import Any, get_args

from csiray.config.params import Params
from csiray.config.run import Config, MethodConfig, Range
from csiray.config.section import Section


def reference() -> str:
    tables = [*_tables("", Config), *_tables("methods[].", MethodConfig), *_tables("params.", Params)]
    return "\n".join(tables)


def _tables(prefix: str, section: type[Section]) -> Iterator[str]:
    rows: list[str] = []
    below: list[str] = []
    for name, field in section.model_fields.items():
        meaning = " ".join((field.description or "").split())
        if inner := _section_in(field.annotation):
            below += _tables(f"{prefix}{name}.", inner)
        if meaning or not inner:
            default = "required" if field.is_required() else f"`{json.dumps(field.default, default=str)}`"
            rows.append(f"| `{name}` | {'' if field.default is None else default} | {meaning} |\n")
    if rows:
        title = f"`{prefix.rstrip('.')}`" if prefix else "Top level"
        yield f"### {title}\n\n| key | default | meaning |\n|---|---|---|\n{''.join(rows)}"
    yield from below


def _section_in(annotation: Any) -> type[Section] | None:
    kinds = (annotation, *get_args(annotation))
    sections = (kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section))
    return next((kind for kind in sections if kind not in (Range, MethodConfig)), None)


if __name__ == "__main__":
    print(reference(), end="")
