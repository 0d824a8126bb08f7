"""The studies, fits and scorings that a config implies."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from csiray.config.data import DataConfig
from csiray.config.run import Config
from csiray.datasets.store import Manifest
from csiray.errors import InputError
from csiray.methods.table import find_method
from csiray.runs.fits import Fit
from csiray.runs.scoring import Scoring
from csiray.runs.studies import Study
from csiray.runs.variants import Search, Variant, list_variants, plan_search


def plan_studies(config: Config, run: str, prepare: Callable[[DataConfig], Manifest]) -> list[tuple[Variant, Study]]:
    datasets: dict[str, Manifest] = {}
    studies = []
    for variant in list_variants(config):
        if (settings := variant.data.model_dump_json()) not in datasets:
            datasets[settings] = prepare(variant.data)
        dataset = datasets[settings]
        studies += studies_of(config, run, variant, plan_search(config, variant, dataset), dataset, Fit)
    return studies


def studies_of(
    config: Config, run: str, variant: Variant, search: Search, dataset: Manifest, kind: type[Fit], **fields: Any
) -> list[tuple[Variant, Study]]:
    """A study for each fold, so that no choice is made on another fold's test data."""
    if config.evaluation.min_stations > len(dataset.inputs.stations):
        raise InputError(f"evaluation.min_stations: there are only {len(dataset.inputs.stations)} station(s).")
    fields |= {"run": run, "dataset": dataset.key, "method": variant.method, "params": search.params({})}
    fields |= {
        "seed": config.sweep.seed,
        "label_ratio": max(config.label_ratios),
        "label_sampling": config.label_sampling,
    }
    names = [variant.name + f", fold {fold}" * (dataset.folds > 1) for fold in range(dataset.folds)]
    return [(variant, Study(name, kind(fold=fold, **fields), search, config.sweep)) for fold, name in enumerate(names)]


def plan_scorings(config: Config, studies: list[tuple[Variant, Study]]) -> list[tuple[Variant, Scoring]]:
    """Each finished study's winner, at every label ratio and with every seed."""
    evaluation = config.evaluation
    winners = [(variant, replace(study.fit, params=study.best_params())) for variant, study in studies]
    return [
        (variant, Scoring(replace(winner, seed=seed, label_ratio=ratio), evaluation.max_subsets, evaluation.coverage))
        for variant, winner in winners
        for ratio in sorted(config.label_ratios, reverse=True)
        for seed in config.seeds
    ]


def describe_work(config: Config) -> list[str]:
    """What a run would do, without reading a capture. Finished work is not taken off."""
    variants, seeds, ratios = list_variants(config), len(config.seeds), len(config.label_ratios)
    lines = [f"{len({variant.data.model_dump_json() for variant in variants})} dataset(s)"]
    total = 0
    for variant in variants:
        method, folds = find_method(variant.method), variant.data.split.folds or 1
        fits = folds * seeds * ratios
        total += fits
        work = [f"up to {folds * config.sweep.trials} trial(s)"] * bool(
            config.sweep.trials and variant.method != "constant"
        )
        work += [f"{folds * seeds} {method.pretraining} pre-training(s)"] * bool(method.pretraining)
        work.append(f"{fits} fit(s): {folds} fold(s) x {seeds} seed(s) x {ratios} label ratio(s)")
        lines.append(f"{variant.name}: {', '.join(work)}")
    lines.append(f"{total} fit(s) in all, each scored on up to {config.evaluation.max_subsets} subsets a station count")
    if config.data.split.by is None and config.data.split.folds is None:
        lines.append("data.split is left open, so the captures may call for up to 5 folds of each")
    return lines
