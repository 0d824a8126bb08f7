"""One colour and marker for each method, the same in every report."""

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple


class Look(NamedTuple):
    colour: str
    marker: str


INK, FAINT = "#1f2430", "#6b7280"

# Related methods share a hue and differ in lightness and marker, so that colour is never the only cue.
_KNOWN = {
    "constant": Look("#8a8f98", ""),
    "naive": Look("#d55e00", "s"),
    "ensemble": Look("#8c564b", "P"),
    "inpainting": Look("#d4b106", "X"),
    "erasing": Look("#f2a65a", "<"),
    "sma": Look("#c1121f", ">"),
    "autofi": Look("#6cb8e6", "^"),
    "autofi_sma": Look("#0b63a8", "v"),
    "dae": Look("#86c166", "d"),
    "dae_sma": Look("#1b7837", "D"),
    "crossl": Look("#b79ae0", "p"),
    "crossl_sma": Look("#6a2fb0", "o"),
    "crossl_erasing": Look("#de6fb0", "h"),
    "random_sma": Look("#39424e", "x"),
    "fusion": Look("#00968a", "*"),
    "resnet18": Look("#d55e00", "s"),
    "as_resnet18": Look("#0b63a8", "^"),
    "as_resnet18_simam": Look("#1b7837", "D"),
    "wicsnet": Look("#6a2fb0", "o"),
    "crossl_wicsnet": Look("#00968a", "*"),
}
SPARE = tuple(map(Look, ("#17a2b8", "#a0175a", "#7f8c00", "#3d4fd6", "#b5762a", "#2e5e5e", "#ff6b6b"), "osD^vPX"))


def assign_looks(methods: Iterable[str]) -> dict[str, Look]:
    spare = cycle(SPARE)
    return {method: _KNOWN.get(method) or next(spare) for method in dict.fromkeys(methods)}
