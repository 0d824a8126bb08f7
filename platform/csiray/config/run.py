"""The root of the config tree: what to train, how to search and score it, and on what hardware."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from csiray.config.data import DataConfig, Protocol
from csiray.config.dotted import flatten, nest
from csiray.config.params import Params
from csiray.config.section import Section


class Range(Section):
    low: int | float
    """The least value. The search is over integers if the parameter is one."""
    high: int | float
    """The greatest value."""
    log: bool = False
    """Search on a logarithmic scale."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("a range needs low <= high, and low > 0 on a log scale")
        return self


def _check_params(settings: dict[str, Any]) -> dict[str, Any]:
    for name, setting in settings.items():
        Params.parse(nest({name: setting}), name)
    return settings


def _check_candidates(settings: dict[str, Any]) -> dict[str, Any]:
    for name, candidates in settings.items():
        if not candidates:
            raise ValueError(f"{name}: list at least one value")
        for value in (candidates.low, candidates.high) if isinstance(candidates, Range) else candidates:
            if not name.startswith("data."):
                _check_params({name: value})
    return settings


def _check_space(settings: dict[str, Any]) -> dict[str, Any]:
    if any(name.startswith("data.") for name in settings):
        raise ValueError("a sweep cannot search `data`. Put those values in `grid`")
    return _check_candidates(settings)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: list[Any]) -> list[Any]:
    if not values or any(value in values[:position] for position, value in enumerate(values)):
        raise ValueError("list at least one value, and none twice")
    return values


def _dotted(value: Any, depth: float = math.inf) -> Any:
    if not isinstance(value, dict):
        return value
    return {name.lower(): setting for name, setting in flatten(value, depth=depth).items()}


_DOTTED = BeforeValidator(_dotted)
_LIST = BeforeValidator(_listed)
_DISTINCT = AfterValidator(_distinct)
Settings = Annotated[dict[str, Any], _DOTTED, AfterValidator(_check_params)]
Space = Annotated[
    dict[str, Range | list[Any]],
    BeforeValidator(lambda value: _dotted(value, depth=2)),
    AfterValidator(_check_space),
]
Grid = Annotated[dict[str, list[Any]], _DOTTED, AfterValidator(_check_candidates)]


class MethodConfig(Section):
    name: str
    """A method's name, or your own as `module:NAME`."""
    params: Settings = {}
    """Values for this method that the sweep leaves alone, unless its `space` names them."""
    space: Space = {}
    """More to search: a list of choices, or `{low, high, log}`."""
    grid: Grid = {}
    """Parameters or `data.` settings to cross. Each combination is a variant with results of its own."""


class SweepConfig(Section):
    trials: NonNegativeInt = 8
    """Trials for each method, variant and fold. The first has the starting values; 0 just uses those."""
    prune: bool = True
    """Stop a trial that is behind the median of the earlier ones."""
    seed: NonNegativeInt = 0
    """Seeds the sampler and the trials' training."""
    callbacks: dict[str, dict[str, Any]] = {}
    """Ray Tune callbacks and their arguments: `mlflow`, `wandb`, or your own as `module:NAME`."""


class EvaluationConfig(Section):
    max_subsets: PositiveInt = 128
    """Subsets scored for each number of stations. With more than this, they are sampled."""
    coverage: Annotated[float, Field(gt=0, lt=1)] = 0.9
    """The share of samples that a prediction's interval, or set of classes, is calibrated to cover."""
    min_stations: PositiveInt = 1
    """The bundle abstains when fewer stations than this are present."""


class ComputeConfig(Section):
    workers: PositiveInt | None = None
    """Ray Train workers, whose CPUs and GPUs the trials share. By default one for each GPU that is up, or else for
    each CPU. An autoscaler grows the cluster to this number."""
    cpus_per_worker: PositiveInt | None = None
    """Threads of a worker or a trial; by default 1."""
    gpus_per_worker: Literal[0, 1] | None = None
    """By default 1 if a node with a GPU is up."""
    gpus_per_trial: Annotated[NonNegativeFloat, Field(le=1)] | None = None
    """A fraction lets trials share a GPU. With GPUs, the default is 0.25 for windows and 1 for clips."""
    parallel: Literal["auto", "fits", "batches"] = "auto"
    """Whether workers take a fit each, or share each batch of one fit. `auto` shares only large fits, and
    only when there are too few to keep every worker busy."""


Method = Annotated[MethodConfig, BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)]


class Config(Section):
    data: DataConfig
    protocol: Protocol = "strict"
    """`paper` follows the papers even where they are weaker. Neither selects on test data."""
    experiment: Literal["office", "factory", "hhi", "ut_har", "ntu_har"] | None = None
    """The paper's experiment that this repeats. The report shows its published figures beside ours."""
    methods: Annotated[list[Method], _LIST, _DISTINCT] | None = None
    """Names, or mappings with a `name`. By default `constant`, and `fusion` or for clips `wicsnet`."""
    params: Settings = {}
    """Starting values for every method. The sweep may move those that a method searches."""
    space: Space = {}
    """Replaces the range of a parameter in every method that searches it."""
    grid: Grid = {}
    """Values to cross for every method."""
    seeds: Annotated[list[NonNegativeInt], _LIST, _DISTINCT] = [0, 1, 2]
    """Each method's winning trial is retrained with each seed."""
    label_ratios: Annotated[list[Annotated[float, Field(gt=0, le=1)]], _LIST, _DISTINCT] = [1.0]
    """Shares of the training labels to train with. Smaller shares are subsets of larger ones."""
    label_sampling: Literal["random", "blocks"] = "random"
    """Take a share of the labels at random, or in blocks of time."""
    sweep: SweepConfig = SweepConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    compute: ComputeConfig = ComputeConfig()
