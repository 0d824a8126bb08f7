"""Denoising autoencoder pre-training (section IV-B): reconstruct the stations that were hidden."""

from collections.abc import Sequence

from torch import Generator, Tensor

from csiray.methods.augmentations import mask_stations
from csiray.methods.method import Problem
from csiray.methods.parts import build_autoencoder, build_scaler
from csiray.training.loop import Objective
from csiray.training.team import Share


class DenoisingAutoencoder(Objective):
    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.mask_rate = problem.params.pretrain.mask_rate
        self.scaler = build_scaler(problem)
        autoencoder = build_autoencoder(problem)
        self.extractor, self.decoder = autoencoder.extractor, autoencoder.decoder

    def views(self, samples: Sequence[Tensor], generator: Generator) -> Sequence[Tensor]:
        features, present = samples
        return features, present, mask_stations(present, self.mask_rate, generator, keep_one=not self.extractor.zeros)

    def loss(self, views: Sequence[Tensor], share: Share) -> Tensor:
        """The mean squared error over stations that were heard but hidden."""
        features, present, visible = views
        features = self.scaler(features)
        errors = (self.decoder(self.extractor(features, visible)).float() - features).square().mean(dim=2)
        hidden = (present & ~visible).float()
        return share.gather(errors * hidden).sum() / share.gather(hidden).sum().clamp(min=1)
