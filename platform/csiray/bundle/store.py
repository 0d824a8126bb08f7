"""The stored bundle: weights, and a manifest that is written last."""

from typing import Annotated, Any

from pydantic import Field

from csiray import storage
from csiray.bundle.weights import read_weights, write_weights
from csiray.config.params import Params
from csiray.config.section import Section
from csiray.datasets.specs import InputSpec, TargetSpec
from csiray.errors import InputError
from csiray.evaluation.calibration import Calibration
from csiray.methods.method import Problem
from csiray.methods.table import find_method
from csiray.models.base import Model
from csiray.training.loop import seeded

FORMAT_VERSION = 1
MANIFEST = "bundle.json"


class Bundle(Section):
    format_version: int
    method: str
    params: Params
    inputs: InputSpec
    target: TargetSpec
    weights: Annotated[str, Field(pattern=r"^weights-[0-9a-f]+\.safetensors$")]
    calibration: Calibration
    agility: list[float]
    """How fast the labels changed in training, for smoothing."""
    min_stations: int
    card: dict[str, Any]
    """How the model was chosen and how it scored."""


def load_model(method: str, problem: Problem, folder: str, weights: str) -> Model:
    with seeded(0):
        model = find_method(method).build(problem)
    model.load_state_dict(read_weights(folder, weights))
    return model.eval().requires_grad_(False)


def save_bundle(folder: str, model: Model, **fields: Any) -> None:
    """A bundle that is already there stays whole until the new manifest replaces its own."""
    weights = write_weights(folder, model.state_dict())
    bundle = Bundle(format_version=FORMAT_VERSION, weights=weights, **fields)
    storage.write_versioned(storage.join(folder, MANIFEST), bundle.plain())
    for name in storage.walk(folder):
        if name.startswith("weights-") and name != weights:
            storage.remove(storage.join(folder, name))


def find_bundle(path: storage.PathLike) -> tuple[str, Bundle]:
    """The folder and the manifest of a bundle, or of the `best/` of a run."""
    for folder in (storage.absolute(path), storage.join(storage.absolute(path), "best")):
        manifest = storage.join(folder, MANIFEST)
        if storage.exists(manifest):
            return folder, Bundle.parse(storage.read_versioned(manifest, FORMAT_VERSION), manifest)
    raise InputError(f"{path}: not a bundle: it has no {MANIFEST}. Give a finished run, or its best/ folder.")


def open_bundle(path: storage.PathLike) -> tuple[Bundle, Model]:
    folder, bundle = find_bundle(path)
    problem = Problem(bundle.inputs, bundle.target, bundle.params)
    return bundle, load_model(bundle.method, problem, folder, bundle.weights)
