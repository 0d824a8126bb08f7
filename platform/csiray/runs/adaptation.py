"""Fine-tuning a bundle on new data. It is a run with two variants: the model `before`, and `after`."""

from collections.abc import Callable
from dataclasses import dataclass

from csiray import storage
from csiray.bundle.store import Bundle, find_bundle
from csiray.bundle.weights import read_weights
from csiray.config.data import DataConfig
from csiray.config.dotted import flatten
from csiray.config.run import Config, MethodConfig, Range
from csiray.datasets.store import Manifest
from csiray.errors import InputError
from csiray.models.base import Model
from csiray.runs.fits import Fit
from csiray.runs.plan import studies_of
from csiray.runs.studies import Study
from csiray.runs.variants import Search, Variant
from csiray.training.loop import History, Worker

_RATE = "train.learning_rate"
_RATE_SHARE = 0.25
_ADJUSTABLE = ("train.", "augment.")


@dataclass(frozen=True)
class Adaptation(Fit):
    bundle: str
    weights: str
    tunes: bool

    @property
    def key(self) -> str:
        return storage.key_of(super().key, self.weights, self.tunes)

    @property
    def encoder(self) -> None:
        return None

    def shares_batches(self, workers: int, *, if_large: bool) -> bool:
        return self.tunes and super().shares_batches(workers, if_large=if_large)

    def train(self, worker: Worker) -> tuple[Model, History]:
        model = self.untrained()
        model.load_state_dict(read_weights(self.bundle, self.weights))
        return model.eval(), self.teach(model, worker, adapting=True) if self.tunes else []


def plan_adaptation(
    config: Config, bundle_path: str, run: str, prepare: Callable[[DataConfig], Manifest]
) -> list[tuple[Variant, Study]]:
    folder, bundle = find_bundle(bundle_path)
    data = _as_the_bundle_reads(config.data, bundle)
    dataset = prepare(data)
    _check_match(dataset, bundle, bundle_path)
    start = flatten(bundle.params.plain())
    rate = start[_RATE]
    tuned = start | {_RATE: rate * _RATE_SHARE} | {k: v for k, v in config.params.items() if k.startswith(_ADJUSTABLE)}
    span = Range(low=min(rate / 30, tuned[_RATE]), high=max(rate, tuned[_RATE]), log=True)
    searches = {"before": Search(start, {}, []), "after": Search(tuned, {_RATE: span}, [{_RATE: tuned[_RATE]}])}
    studies = []
    for label, search in searches.items():
        variant = Variant(MethodConfig(name=bundle.method), {}, data, label)
        source = {"bundle": folder, "weights": bundle.weights, "tunes": label == "after"}
        studies += studies_of(config, run, variant, search, dataset, Adaptation, **source)
    return studies


def _as_the_bundle_reads(data: DataConfig, bundle: Bundle) -> DataConfig:
    """The new captures and labels, with the bundle's stations and its windows or clips."""
    inputs, settings = bundle.inputs, data.plain()
    settings["clip"] = inputs.plain()["clip"]
    if inputs.window:
        settings["window"] |= inputs.window.model_dump(include={"width_s", "align", "features"})
    if inputs.radio and not data.stations and inputs.radio.stations[0].transmitters != ("",):
        settings["stations"] = {own.name: own.file or own.transmitters[0] for own in inputs.radio.stations}
    return DataConfig.parse(settings, "data")


def _check_match(dataset: Manifest, bundle: Bundle, bundle_path: str) -> None:
    pairs: dict[str, list[object]] = {
        "stations": [inputs.stations for inputs in (dataset.inputs, bundle.inputs)],
        "input shape": [inputs.shape for inputs in (dataset.inputs, bundle.inputs)],
        "subcarriers and antennas": [
            inputs.radio and inputs.radio.layout for inputs in (dataset.inputs, bundle.inputs)
        ],
        "targets": [dataset.target, bundle.target],
    }
    for what, (new, old) in pairs.items():
        if new != old:
            raise InputError(f"{bundle_path}: has other {what} ({old}) than the new data ({new}). Use `csiray run`.")
