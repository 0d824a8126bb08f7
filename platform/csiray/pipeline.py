"""The stages of a run, in order. Each first does what is missing of the earlier ones, and nothing is done twice."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import ray

from csiray import storage
from csiray.bundle.store import save_bundle
from csiray.cluster.preparation import prepare_dataset
from csiray.cluster.resources import Resources, fit_to_cluster
from csiray.cluster.session import ray_session
from csiray.cluster.tasks import score_fits
from csiray.cluster.train import train_fits
from csiray.cluster.tune import sweep_studies
from csiray.config import Config, ConfigLike, dump_config, load_config
from csiray.progress import say
from csiray.report import summarize, write_report
from csiray.runs.curves import write_curves
from csiray.runs.folder import Run
from csiray.runs.plan import plan_scorings, plan_studies
from csiray.runs.results import write_results, write_trials
from csiray.runs.scoring import Scoring
from csiray.runs.selection import final_fit, model_card
from csiray.runs.studies import Study
from csiray.runs.variants import Variant, list_variants


class Pipeline:
    def __init__(self, config: Config, out: str, resources: Resources) -> None:
        self.config = config
        self.out = out
        self.resources = resources

    def prepare(self) -> list[tuple[Variant, Study]]:
        """Ray Data makes the dataset of each variant."""
        config, out = self.config, self.out
        return plan_studies(config, out, lambda data: prepare_dataset(data, config.protocol, out).manifest)

    def sweep(self) -> list[tuple[Variant, Scoring]]:
        """Ray Tune searches each variant's parameters."""
        studies = self.prepare()
        sweep_studies([study for _, study in studies], self.config.sweep, self.resources, self.out)
        write_trials(self.out, studies)
        return plan_scorings(self.config, studies)

    def train(self) -> list[tuple[Variant, Scoring]]:
        """Ray Train retrains each winner for every seed and label ratio."""
        scorings = self.sweep()
        train_fits([scoring.fit for _, scoring in scorings], self.resources, self.config.compute.parallel, self.out)
        return scorings

    def evaluate(self) -> Run:
        """Every fit is scored on every subset of the stations."""
        scorings = self.train()
        score_fits([scoring for _, scoring in scorings], self.resources)
        cluster = {name: ray.cluster_resources().get(name, 0) for name in ("CPU", "GPU")}
        write_results(self.out, self.config, scorings, cluster)
        run = Run(self.out)
        write_curves(run)
        return run

    def select(self) -> Run:
        """The model with the lowest validation error becomes `best/`."""
        run = self.evaluate()
        fit = final_fit(run)
        train_fits([fit], self.resources, self.config.compute.parallel, self.out)
        save_bundle(run.best, fit.method, fit.problem, fit.model(), model_card(run, fit))
        return run


@contextmanager
def open_pipeline(
    config: ConfigLike, out: storage.PathLike, overrides: Sequence[str] = (), address: str | None = None
) -> Iterator[Pipeline]:
    resolved, folder = load_config(config, overrides), storage.absolute(out)
    list_variants(resolved)  # A misspelt method is reported before Ray starts.
    with ray_session(address) as embedded:
        resources = fit_to_cluster(resolved.compute, can_grow=not embedded)
        storage.write_bytes(storage.join(folder, "config.yaml"), dump_config(resolved).encode())
        yield Pipeline(resolved, folder, resources)


def run(config: ConfigLike, out: storage.PathLike, overrides: Sequence[str] = (), address: str | None = None) -> Run:
    """Every stage, from captures to `best/` and `report.html`. A rerun resumes.

    `config` is a path, the name of a shipped config or a mapping, and `overrides` are KEY=VALUE strings. Ray is
    embedded unless `address` or `RAY_ADDRESS` names a cluster.
    """
    with open_pipeline(config, out, overrides, address) as pipeline:
        finished = pipeline.select()
    write_report([finished], finished.report)
    say(summarize(finished))
    return finished
