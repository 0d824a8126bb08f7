"""CroSSL pre-training (equations 8 to 17): two views with different stations hidden get the same embedding."""

from collections.abc import Sequence

from torch import Generator, Tensor

from csiray.methods.augmentations import mask_stations
from csiray.methods.clip_augmentations import augment_clips
from csiray.methods.method import Problem
from csiray.methods.parts import build_extractor, build_scaler
from csiray.methods.vicreg import vicreg_loss
from csiray.models.scaler import ClipScaler
from csiray.training.loop import Objective
from csiray.training.team import Share


class CroSSL(Objective):
    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.params = problem.params.pretrain
        self.clip = problem.params.clip
        self.scaler = build_scaler(problem)
        self.extractor = build_extractor(problem)

    def views(self, samples: Sequence[Tensor], generator: Generator) -> Sequence[Tensor]:
        features, present = self.scaler(samples[0]), samples[1]
        if isinstance(self.scaler, ClipScaler):
            features = augment_clips(features, self.clip, self.scaler.change, generator)
        zeros = self.extractor.zeros
        masks = [mask_stations(present | zeros, self.params.mask_rate, generator, keep_one=not zeros) for _ in range(2)]
        return features, present, *masks

    def loss(self, views: Sequence[Tensor], share: Share) -> Tensor:
        features, present, *masks = views
        embeddings, _ = self.extractor.encode(features, present)
        first, second = (share.gather(self.extractor.aggregate(embeddings, mask).float()) for mask in masks)
        return vicreg_loss(
            first,
            second,
            variance=self.params.variance_weight,
            invariance=self.params.invariance_weight,
            covariance=self.params.covariance_weight,
        )
