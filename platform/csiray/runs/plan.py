"""The studies, fits and scorings that a config implies."""

from collections.abc import Callable
from dataclasses import replace

from csiray.config.data import DataConfig
from csiray.config.run import Config
from csiray.datasets.store import Manifest
from csiray.runs.fits import Fit
from csiray.runs.scoring import Scoring
from csiray.runs.studies import Study
from csiray.runs.variants import Variant, list_variants, plan_search


def plan_studies(config: Config, run: str, prepare: Callable[[DataConfig], Manifest]) -> list[tuple[Variant, Study]]:
    """A study for each variant and fold, so that no choice is made on another fold's test data."""
    datasets: dict[str, Manifest] = {}
    studies = []
    for variant in list_variants(config):
        if (settings := variant.data.model_dump_json()) not in datasets:
            datasets[settings] = prepare(variant.data)
        dataset = datasets[settings]
        search = plan_search(config, variant, dataset)
        for fold in range(dataset.folds):
            fit = Fit(
                run=run,
                dataset=dataset.key,
                params=search.params({}),
                seed=config.sweep.seed,
                fold=fold,
                method=variant.method,
                label_ratio=max(config.label_ratios),
                label_sampling=config.label_sampling,
            )
            name = variant.name + f", fold {fold}" * (dataset.folds > 1)
            studies.append((variant, Study(name, fit, search, config.sweep)))
    return studies


def plan_scorings(config: Config, studies: list[tuple[Variant, Study]]) -> list[tuple[Variant, Scoring]]:
    """Each finished study's winner, at every label ratio and with every seed."""
    winners = [(variant, replace(study.fit, params=study.best_params())) for variant, study in studies]
    return [
        (variant, Scoring(replace(winner, seed=seed, label_ratio=ratio), config.evaluation.max_subsets))
        for variant, winner in winners
        for ratio in sorted(config.label_ratios, reverse=True)
        for seed in config.seeds
    ]
