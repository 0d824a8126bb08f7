"""Configs from YAML files, with `extends` and KEY=VALUE overrides."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import yaml

from csiray import plugins, storage
from csiray.config.dotted import flatten, merge, nest
from csiray.config.run import Config
from csiray.errors import InputError, suggest

ConfigLike = Config | Mapping[str, Any] | storage.PathLike


class _Loader(yaml.SafeLoader):
    """YAML 1.2 scalars. Under 1.1 a MAC of digits is a base-60 number, `01` loses its zero, `no` is false
    and `1e-3` is text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is set twice", problem_mark=key.start_mark)
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def shipped_configs() -> dict[str, Path]:
    """The configs that come with csiray, by name: in the package of a wheel, or in a checkout's `configs/`."""
    here = Path(__file__).resolve()
    folder = here.with_name("shipped") if here.with_name("shipped").is_dir() else here.parents[3] / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_config(config: ConfigLike, overrides: Sequence[str] = ()) -> Config:
    """A config from a path, a shipped name or a mapping. A `module:NAME` in it may be a file beside it."""
    if isinstance(config, Config):
        source, layers = "config", {"": config.plain()}
    elif isinstance(config, Mapping):
        source, layers = "config", _layers(config, "", ())
    else:
        source, layers = os.fspath(config), _read(os.fspath(config), "", ())
    values = merge(*layers.values(), *map(parse_override, overrides))
    plugins.find_beside(values, [*(storage.parent(path) for path in layers if path), os.getcwd()])
    return Config.parse(values, source)


def dump_config(config: Config) -> str:
    return yaml.safe_dump(config.plain(), sort_keys=False, allow_unicode=True)


def _read(name: str, beside: str, children: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    """A file's settings and those of all that it extends, by path, parents first and each once."""
    path = storage.absolute(name if storage.is_uri(name) else storage.join(beside, name))
    if not storage.info(path).is_file:
        shipped = shipped_configs()
        if name not in shipped:
            raise InputError(f"{name}: neither a file nor a shipped config. {suggest(name, shipped)}")
        path = str(shipped[name])
    if path in children:
        raise InputError(f"{path}: extends itself. Remove the circle of `extends`.")
    values = _parse_yaml(storage.read_bytes(path), path)
    if not isinstance(values, dict):
        raise InputError(f"{path}: a config is a YAML mapping with a `data` section.")
    layers = _layers(values, path, (*children, path))
    data = merge(*layers.values()).get("data")
    if isinstance(data, Mapping) and not {"root", "simulate"} & set(map(str.lower, data)):
        layers[path] = merge(layers[path], {"data": {"root": storage.parent(path)}})
    return layers


def _layers(given: Mapping[str, Any], path: str, children: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    values = {str(key).lower(): value for key, value in given.items()}
    parents = values.pop("extends", None) or []
    layers: dict[str, dict[str, Any]] = {}
    for parent in parents if isinstance(parents, list) else [parents]:
        layers |= _read(str(parent), os.path.dirname(path), children)
    return layers | {path: _nest_settings(values)}


def _nest_settings(values: dict[str, Any]) -> dict[str, Any]:
    """Spell dotted parameter names one way, so that layers replace each other's values."""
    sections = [name for name in ("params", "space", "grid") if isinstance(values.get(name), Mapping)]
    return values | {name: nest(flatten(values[name], depth=2)) for name in sections}


def parse_override(override: str) -> dict[str, Any]:
    key, equals, text = override.partition("=")
    if not key or not equals:
        raise InputError(f"{override}: an override is KEY=VALUE, such as sweep.trials=4.")
    # A path or a pattern such as {place}/csi.dat is not YAML.
    is_path = key in ("data.root", "data.captures", "data.labels.path")
    return _nest_settings(nest({key: text if is_path else _parse_yaml(text, override)}))


def _parse_yaml(text: bytes | str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise InputError(
            f"{source}: not valid YAML: {' '.join(str(error).split())}. "
            "Indent with spaces, and quote a value that starts with { or *."
        ) from None
