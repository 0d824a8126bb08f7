"""The stages of a run, in order. Each first does what is missing of the earlier ones, and nothing is done twice.

A stage imports its part of Ray when it runs, which spares the earlier ones some seconds.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from csiray import storage
from csiray.bundle.store import find_bundle
from csiray.cluster.capacity import waits_announced
from csiray.cluster.preparation import prepare_dataset
from csiray.cluster.resources import Resources, fit_to_cluster
from csiray.cluster.session import ray_session
from csiray.cluster.shared_storage import require_shared
from csiray.config import Config, ConfigLike, dump_config, load_config
from csiray.config.data import DataConfig
from csiray.datasets.store import Manifest
from csiray.errors import InputError
from csiray.progress import say
from csiray.runs.adaptation import plan_adaptation
from csiray.runs.fits import Fit
from csiray.runs.folder import Run
from csiray.runs.lease import Lease
from csiray.runs.outages import through_outages
from csiray.runs.plan import plan_scorings, plan_studies
from csiray.runs.results import write_results, write_trials
from csiray.runs.scoring import Scoring
from csiray.runs.selection import final_fit, write_best
from csiray.runs.studies import Study, discard_losers
from csiray.runs.variants import Variant, list_variants


@dataclass
class Pipeline:
    config: Config
    out: str
    resources: Resources
    bundle: str | None = None
    """A model to adapt, in place of training the config's methods."""
    renew_lease: Callable[[], None] = lambda: None
    """Called before the files at the top of the run are written, which unlike its work are not keyed."""
    _studies: list[Study] = field(default_factory=list, init=False)

    def prepare(self) -> list[tuple[Variant, Study]]:
        """Ray Data makes the dataset of each variant."""

        def dataset(data: DataConfig) -> Manifest:
            return prepare_dataset(data, self.config.protocol, self.out).manifest

        if self.bundle:
            return plan_adaptation(self.config, self.bundle, self.out, dataset)
        return plan_studies(self.config, self.out, dataset)

    def sweep(self) -> list[tuple[Variant, Scoring]]:
        """Ray Tune searches each variant's parameters."""
        from csiray.cluster.tune import sweep_studies

        studies = self.prepare()
        self._studies = [study for _, study in studies]
        sweep_studies(self._studies, self.config.sweep, self.resources, self.out)
        self.renew_lease()
        write_trials(self.out, studies)
        return plan_scorings(self.config, studies)

    def train(self) -> list[tuple[Variant, Scoring]]:
        """Ray Train retrains each winner for every seed and label ratio."""
        scorings = self.sweep()
        self._fit([scoring.fit for _, scoring in scorings])
        return scorings

    def evaluate(self) -> list[Fit]:
        """Every fit is scored on every subset of the stations."""
        from csiray.cluster.tasks import score_fits
        from csiray.runs.curves import write_curves

        scorings = self.train()
        score_fits([scoring for _, scoring in scorings], self.resources)
        self.renew_lease()
        write_results(self.out, self.config, scorings, vars(self.resources))
        write_curves(Run(self.out))
        fits = [scoring.fit for _, scoring in scorings]
        discard_losers(self._studies, fits)
        return fits

    def select(self) -> Run:
        """The model with the lowest validation error becomes `best/`."""
        fits = self.evaluate()
        run = Run(self.out)
        fit = final_fit(run, fits)
        self._fit([fit])
        self.renew_lease()
        write_best(run, fit)
        return run

    def report(self) -> Run:
        from csiray.report import summarize, write_report

        run = self.select()
        write_report([run], run.report)
        say(summarize(run))
        return run

    def complete(self, stage: str) -> Any:
        """Run up to the stage of this name, waiting for a store that goes away."""
        root = self.config.data.root

        def probe() -> None:
            self.renew_lease()
            if root:
                storage.info(root)

        try:
            if storage.is_uri(self.out) or storage.is_uri(root or ""):
                return through_outages(getattr(self, stage), probe)
            return getattr(self, stage)()
        except OSError as error:
            raise OSError(f"{str(error).rstrip('.')}. Finished work is kept, and a rerun goes on from it.") from error

    def _fit(self, fits: list[Fit]) -> None:
        from csiray.cluster.train import train_fits

        train_fits(fits, self.resources, self.config.compute.parallel, self.out)


@contextmanager
def open_pipeline(
    config: ConfigLike,
    out: storage.PathLike,
    overrides: Sequence[str] = (),
    address: str | None = None,
    bundle: storage.PathLike | None = None,
) -> Iterator[Pipeline]:
    """Take the run's folder and connect to Ray, refusing now what would fail or hang later."""
    resolved, folder = load_config(config, overrides), storage.absolute(out)
    # A misspelt method or bundle is reported before Ray starts.
    variants = list_variants(resolved)
    source = find_bundle(bundle)[0] if bundle else None
    if source == storage.join(folder, "best"):
        raise InputError(f"{out}: holds the bundle to adapt, which would be replaced. Choose another --out.")
    with Lease(folder) as lease, ray_session(address) as embedded, ExitStack() as stack:
        resources = fit_to_cluster(resolved.compute, small_trials=not resolved.data.clip, embedded=embedded)
        if not embedded:
            stack.enter_context(waits_announced(resources.worker))
            inputs = [("data.root", variant.data.root) for variant in variants] + [("BUNDLE", source)]
            seen = [(name, path, path) for name, path in set(inputs) if path and storage.exists(path)]
            require_shared([("--out", folder, lease.path), *seen], resources)
        storage.write_bytes(storage.join(folder, "config.yaml"), dump_config(resolved).encode())
        yield Pipeline(resolved, folder, resources, source, lease.renew)


def run(
    config: ConfigLike,
    out: storage.PathLike,
    overrides: Sequence[str] = (),
    address: str | None = None,
    adapt: storage.PathLike | None = None,
) -> Run:
    """Every stage, from captures to `best/` and `report.html`. A rerun resumes.

    `config` is a path, the name of a shipped config or a mapping, and `overrides` are KEY=VALUE strings. Ray is
    embedded unless `address` or `RAY_ADDRESS` names a cluster. `adapt` is a bundle to fine-tune on the config's data.
    """
    with open_pipeline(config, out, overrides, address, adapt) as pipeline:
        return pipeline.complete("report")
