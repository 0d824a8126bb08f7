"""The methods that a config can name."""

from csiray.methods.augmentations import random_erasing, station_masking
from csiray.methods.clip_networks import CROSSL_WICSNET, ClipNetwork
from csiray.methods.composed import Composition, ensemble_of
from csiray.methods.constant import CONSTANT
from csiray.methods.fusion import FUSION
from csiray.methods.method import Method
from csiray.plugins import lookup

METHODS = {
    "constant": CONSTANT,
    "naive": Composition().method(),
    "ensemble": ensemble_of(Composition()),
    "autofi": Composition("autofi", encodes=True).method(),
    "dae": Composition("dae", encodes=True).method(),
    "crossl": Composition("crossl", encodes=True).method(),
    "erasing": Composition(None, random_erasing).method(),
    "sma": Composition(None, station_masking).method(),
    "inpainting": Composition("dae", inpaints=True).method(),
    "crossl_sma": Composition("crossl", station_masking, encodes=True).method(),
    "autofi_sma": Composition("autofi", station_masking, encodes=True).method(),
    "dae_sma": Composition("dae", station_masking, encodes=True).method(),
    "crossl_erasing": Composition("crossl", random_erasing, encodes=True).method(),
    "random_sma": Composition(None, station_masking, encodes=True).method(),
    "fusion": FUSION,
    "resnet18": ClipNetwork(asymmetric=False, simam=False, cs_ssd=False).method(),
    "as_resnet18": ClipNetwork(simam=False, cs_ssd=False).method(),
    "as_resnet18_simam": ClipNetwork(cs_ssd=False).method(),
    "wicsnet": ClipNetwork().method(),
    "crossl_wicsnet": CROSSL_WICSNET,
}


def find_method(name: str) -> Method:
    return lookup(METHODS, name, "method")
