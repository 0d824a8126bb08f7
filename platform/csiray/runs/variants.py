"""From a config to its variants: each method at each grid point, with its starting values and search space."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from csiray.config.data import DataConfig, check_station_names
from csiray.config.dotted import flatten, merge, nest
from csiray.config.params import Params
from csiray.config.run import Config, MethodConfig, Range
from csiray.datasets.store import Manifest
from csiray.errors import InputError
from csiray.methods.method import Method, Problem, Space
from csiray.methods.table import find_method
from csiray.training.loop import seeded

_DEFAULT_METHODS = {"windows": ["constant", "fusion"], "clips": ["constant", "wicsnet"]}
_ENCODER = "network.encoder"


@dataclass(frozen=True)
class Variant:
    entry: MethodConfig
    point: dict[str, Any]
    """The grid point's parameters."""
    data: DataConfig
    label: str
    """The grid point as text; empty without a grid."""

    @property
    def method(self) -> str:
        return self.entry.name if ":" in self.entry.name else self.entry.name.lower()

    @property
    def name(self) -> str:
        return f"{self.method} ({self.label})" if self.label else self.method


@dataclass(frozen=True)
class Search:
    start: dict[str, Any]
    """Every parameter, by dotted name."""
    space: Space
    first_trials: list[dict[str, Any]]

    def params(self, values: dict[str, Any]) -> Params:
        return Params.parse(nest(self.start | values), "params")


def list_variants(config: Config) -> list[Variant]:
    samples, entries = "clips" if config.data.clip else "windows", _entries(config)
    methods = [find_method(entry.name) for entry in entries]
    for entry in (entry for entry, method in zip(entries, methods, strict=True) if not isinstance(method, Method)):
        raise InputError(f"methods: {entry.name} is not a Method. An encoder goes in params.network.encoder.")
    others = next((method.window_features for method in methods if method.window_features), ("amplitude",))
    clip_features = ("amplitude",) if config.protocol == "paper" else ("change", "motion")
    variants = []
    for entry, method in zip(entries, methods, strict=True):
        if samples not in method.samples:
            remedy = "Remove data.clip" if config.data.clip else "Set data.clip"
            raise InputError(f"methods: {entry.name} does not take {samples}. {remedy}, or choose another method.")
        grid = config.grid | entry.grid
        for values in product(*grid.values()):
            point = dict(zip(grid, values, strict=True))
            label = ", ".join(f"{name}={value}" for name, value in flatten(point).items())
            data = merge(config.data.plain(), nest(point).get("data", {}))
            section, features = (
                ("clip", clip_features) if data["clip"] else ("window", method.window_features or others)
            )
            data[section] = data[section] | {"features": data[section]["features"] or features}
            params = {name: value for name, value in point.items() if not name.startswith("data.")}
            variants.append(Variant(entry, params, DataConfig.parse(data, f"grid {label}"), label))
    if twice := [name for name, count in Counter(variant.name for variant in variants).items() if count > 1]:
        raise InputError(f"methods: {twice[0]} is there twice. List it once, with a `grid` for what differs.")
    return variants


def _entries(config: Config) -> list[MethodConfig]:
    names = _DEFAULT_METHODS["clips" if config.data.clip else "windows"]
    return config.methods or [MethodConfig(name=name) for name in names]


def plan_search(config: Config, variant: Variant, dataset: Manifest) -> Search:
    """Lay the settings over each other: csiray's, the paper's, the config's, the method's, the grid point's."""
    check_station_names(dataset.inputs.stations)
    method, entry, paper = find_method(variant.method), variant.entry, config.protocol == "paper"
    recipe = dict(method.paper_recipe(dataset.target)) if paper else {}
    tuned = dict(method.paper_tuned(dataset.target))
    chosen = config.params | entry.params | variant.point
    ours = flatten(Params().plain()) | dict(method.defaults) | recipe | chosen
    start = ours | tuned | chosen if paper else ours
    problem = Problem(dataset.inputs, dataset.target, Params.parse(nest(start), variant.name))
    with seeded(0):
        method.build(problem)  # A setting that cannot work stops the run now, and not every trial later.
    for given, takers in ((config, _entries(config)), (entry, [entry])):
        named = _ENCODER in given.params | given.grid | given.space
        if named and not any(_builds_encoder(find_method(taker.name), problem) for taker in takers):
            raise InputError(
                f"{_ENCODER} has no effect on {' or '.join(taker.name for taker in takers)}. "
                "Choose a method that encodes each station's windows, such as crossl_sma."
            )

    fixed = recipe.keys() | entry.params.keys()
    space = {name: config.space.get(name, span) for name, span in method.space(problem).items() if name not in fixed}
    space = {name: span for name, span in (space | entry.space).items() if name not in variant.point}
    trials = [_within(space, start)]
    if config.sweep.trials > 1:
        trials = [_within(space, ours | tuned), _within(space, ours)]
    return Search(start, space, [trial for at, trial in enumerate(trials) if trial not in trials[:at]])


def _builds_encoder(method: Method, problem: Problem) -> bool:
    """One that does cannot be built with an encoder that does not exist."""
    params = Params.parse(merge(problem.params.plain(), nest({_ENCODER: ""})), "params")
    try:
        with seeded(0):
            method.build(replace(problem, params=params))
    except InputError:
        return True
    return False


def _within(space: Space, values: dict[str, Any]) -> dict[str, Any]:
    """The point of the space that is nearest to `values`."""
    return {
        name: min(max(values[name] or 0, span.low), span.high)
        if isinstance(span, Range)
        else next((choice for choice in span if choice == values[name]), span[0])
        for name, span in space.items()
    }
