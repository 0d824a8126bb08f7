"""Ray Tune: the trials of every study in one experiment, on actors that are reused."""

import io
import math
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

from ray import tune
from ray.tune.schedulers import FIFOScheduler, TrialScheduler
from ray.tune.search import Searcher

from csiray import storage
from csiray.cluster.failures import RESTARTS, workers_died
from csiray.cluster.resources import Resources, take_up
from csiray.config.run import SweepConfig
from csiray.errors import DamagedError, InputError
from csiray.plugins import load_object, lookup
from csiray.progress import Update, progress
from csiray.runs.studies import LiveStudy, Study
from csiray.training.loop import DivergedError, Worker

_CALLBACKS = {
    "mlflow": "ray.air.integrations.mlflow:MLflowLoggerCallback",
    "wandb": "ray.air.integrations.wandb:WandbLoggerCallback",
}


class OptunaStudies(Searcher):
    """Asks and tells several Optuna studies. Ray's own `OptunaSearch` holds one, and would start actors for each."""

    def __init__(self, studies: Sequence[LiveStudy], update: Update) -> None:
        super().__init__(metric="validation_error", mode="min")
        self._studies = studies
        self._update = update
        self._trials: dict[str, tuple[LiveStudy, int]] = {}
        self._ended = 0
        self.interruption: Exception | None = None
        """What ended a trial through no fault of its parameters. It ends the sweep, and the trial is run again."""

    def suggest(self, trial_id: str) -> Any:
        waiting = [live for live in self._studies if live.waiting]
        if not waiting:
            return Searcher.FINISHED
        # A study's sampler learns most when its trials run one after another.
        live = min(waiting, key=lambda live: (len(live.running), -len(live.waiting)))
        number, values = live.start()
        self._trials[trial_id] = (live, number)
        return {"study": live.study.name, "number": number, "values": values}

    def should_prune(self, trial_id: str, result: dict[str, Any]) -> bool:
        live, number = self._trials[trial_id]
        return "epoch" in result and live.should_prune(number, result["epoch"], result["validation_error"])

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        live, number = self._trials[trial_id]
        name = f"{live.study.name}, trial {number}"
        if number not in live.running or self.interruption:
            return
        if error or result is None:
            self.interruption = workers_died(name, "see error.txt below tensorboard/")
        elif interruption := result.get("interruption"):
            self.interruption = (DamagedError if result["damaged"] else OSError)(interruption)
        else:
            finished = "epoch" not in result and not result["failure"]
            try:
                live.finish(number, result["validation_error"] if finished else None, result.get("failure") or None)
            except OSError as unsaved:
                self.interruption = unsaved
        self._ended += 1
        self._update(self._ended, name)

    def save(self, checkpoint_path: str) -> None:
        """The studies store their own trials, so Tune's snapshots need nothing of them."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _Pruning(FIFOScheduler):
    def __init__(self, searcher: OptunaStudies) -> None:
        super().__init__()
        self._should_prune = searcher.should_prune

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        return TrialScheduler.STOP if self._should_prune(trial.trial_id, result) else TrialScheduler.CONTINUE


class _UntilInterrupted(tune.Stopper):
    def __init__(self, searcher: OptunaStudies) -> None:
        self._searcher = searcher

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._searcher.interruption is not None


def sweep_studies(studies: Sequence[Study], sweep: SweepConfig, resources: Resources, run: str) -> None:
    """Run the trials that the studies still lack."""
    live = [LiveStudy(study) for study in studies if study.budget]
    trials = sum(len(study.waiting) for study in live)
    if not trials:
        return
    by_name = {study.name: study for study in studies}
    trainable = tune.with_parameters(_trial, studies=by_name, cpus=resources.cpus)
    filesystem, folder = storage.resolve(storage.join(run, "tensorboard"))
    # Tune prints a banner even at verbose=0.
    with progress("Trials", trials) as update, redirect_stdout(io.StringIO()):
        searcher = OptunaStudies(live, update)
        tune.Tuner(
            tune.with_resources(trainable, {"cpu": resources.cpus, "gpu": resources.gpus_per_trial}),
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=_Pruning(searcher),
                num_samples=trials,
                max_concurrent_trials=resources.trials,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
                trial_name_creator=lambda trial: f"{trial.config['study']} {trial.config['number']}",
            ),
            run_config=tune.RunConfig(
                name="trials-" + storage.key_of([(study.study.folder, study.waiting) for study in live]),
                storage_path=folder,
                storage_filesystem=filesystem if storage.is_uri(run) else None,
                failure_config=tune.FailureConfig(max_failures=RESTARTS),
                callbacks=_callbacks(sweep),
                stop=_UntilInterrupted(searcher),
                verbose=0,
            ),
        ).fit()
        if searcher.interruption:
            raise searcher.interruption


def _trial(config: dict[str, Any], studies: dict[str, Study], cpus: int) -> dict[str, Any]:
    def report(epoch: int, error: float) -> None:
        tune.report({"epoch": epoch, "validation_error": error})

    try:
        error = studies[config["study"]].run_trial(config["values"], Worker(device=take_up(cpus)), report)
    except (DamagedError, OSError) as fault:
        return {"validation_error": math.nan, "interruption": str(fault), "damaged": isinstance(fault, DamagedError)}
    except (DivergedError, InputError) as failure:
        return {"validation_error": math.nan, "failure": str(failure)}
    except Exception:
        return {"validation_error": math.nan, "failure": traceback.format_exc(limit=-2).strip()}
    return {"validation_error": error, "failure": "" if math.isfinite(error) else "its predictions are not numbers"}


def _callbacks(sweep: SweepConfig) -> list[Any]:
    callbacks = []
    for name, arguments in sweep.callbacks.items():
        path = name if ":" in name else lookup(_CALLBACKS, name, "callback")
        try:
            callbacks.append(load_object(path, "callback")(**arguments))
        except (ImportError, RuntimeError, TypeError) as error:
            raise InputError(f"sweep.callbacks.{name}: {error}") from error
    return callbacks
