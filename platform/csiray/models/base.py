"""What every trained model offers to scoring, bundles and serving."""

from collections.abc import Callable
from functools import partial

from torch import Tensor, nn

FromPresent = Callable[[Tensor], Tensor]


class Model(nn.Module):
    """Maps features (samples, stations, ...) and a boolean `present` (samples, stations) to predictions.

    Predictions are in the labels' units, class probabilities, or pictures in [0, 1]. They never depend on the
    features of a station that is not present.
    """

    def over_subsets(self, features: Tensor) -> FromPresent:
        """`forward` as a function of `present` alone. A model overrides this to encode each station once."""
        return partial(self, features)
