"""Table entries by name, or from outside the package as `module:NAME`."""

import pkgutil
import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from hashlib import sha256
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from csiray.errors import InputError, suggest

Entry = TypeVar("Entry")

_NAME = re.compile(r"([A-Za-z_]\w*)[\w.]*:[A-Za-z_][\w.]*")
_found_beside: set[str] = set()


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
        raise InputError(
            f"Cannot load the {kind} {name!r}: {error}. Name it as module:NAME, and put its folder on PYTHONPATH."
        ) from error


def find_beside(settings: Any, folders: Iterable[str]) -> None:
    """Make importable the modules that `settings` name and `folders` hold. Never call it for a bundle's settings:
    a bundle is data, and must not bring its own code."""
    _digest.cache_clear()
    invalidate_caches()
    for folder in folders:
        for module in _modules(settings):
            if (spec := PathFinder.find_spec(module, [folder])) and spec.origin:
                if folder not in sys.path:
                    sys.path.append(folder)
                if (first := find_spec(module)) and Path(first.origin or "").resolve() != Path(spec.origin).resolve():
                    raise InputError(f"{spec.origin}: Python finds {first.origin} under that name. Rename one of them.")
                _found_beside.add(module)


def carried_modules() -> list[str]:
    """The files and packages that Ray's workers need, of those that `find_beside` found."""
    return sorted({str(path) for module in _found_beside for path in _sources(module)})


def source_digests(*settings: Any) -> list[str]:
    """One for each module that `settings` name. In the key of a piece of work, it makes edited code run again."""
    return [_digest(module) for module in _modules(settings)]


def _modules(settings: Any) -> list[str]:
    if isinstance(settings, Mapping):
        settings = list(settings.items())
    if isinstance(settings, list | tuple):
        return sorted({module for part in settings for module in _modules(part)})
    return [match[1]] if isinstance(settings, str) and (match := _NAME.fullmatch(settings)) else []


@cache
def _digest(module: str) -> str:
    """Cached until the next config is loaded, so that the keys of one run stay the same."""
    files = [file for path in _sources(module) for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
    return sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def _sources(module: str) -> list[Path]:
    """A package's folder, or a module's file and the files and packages beside it that it imports."""
    from importlib.metadata import packages_distributions
    from modulefinder import ModuleFinder

    spec = find_spec(module)
    if spec and spec.submodule_search_locations:
        return list(map(Path, spec.submodule_search_locations))
    if not (spec and spec.origin and spec.has_location):
        return []
    finder = ModuleFinder([str(Path(spec.origin).parent)], excludes=list(packages_distributions().keys() - {module}))
    finder.import_hook(module)
    found: list[Any] = [own for name, own in sorted(finder.modules.items()) if "." not in name]
    return [Path(own.__path__[0] if own.__path__ else own.__file__) for own in found if own.__file__]
