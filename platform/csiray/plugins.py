"""Table entries by name, or from outside the package by import path."""

import pkgutil
from collections.abc import Mapping
from typing import Any, TypeVar

from csiray.errors import InputError, suggest

Entry = TypeVar("Entry")


def lookup(table: Mapping[str, Entry], name: str, kind: str) -> Entry:
    """`table[name]`, or the object that `module:NAME` names."""
    if name.lower() in table:
        return table[name.lower()]
    if ":" not in name:
        raise InputError(f"Unknown {kind} {name!r}. {suggest(name, table)}")
    return load_object(name, kind)


def load_object(name: str, kind: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot load the {kind} {name!r}: {error}. Put its module on PYTHONPATH.") from error
