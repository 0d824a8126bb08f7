"""`params`: the settings of one method's networks and training. A sweep searches these by dotted name."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from csiray.config.section import Section

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class NetworkParams(Section):
    encoder: str = "identity"
    """Each station's encoder: `identity`, `mlp`, or your own as `module:NAME`. Clips have Wi-CSNet."""
    encoder_width: PositiveInt = 128
    """Units in each layer of a station's encoder."""
    width: PositiveInt = 256
    """Units in each layer of the aggregator, and so the size of the embedding."""
    depth: PositiveInt = 3
    """Blocks of dense, ReLU, batch normalisation and dropout in an encoder and in the aggregator."""
    dropout: Rate = 0.1
    """The dropout rate in those blocks."""
    missing: Literal["mask", "zeros"] = "mask"
    """`mask` standardises the inputs and leaves a missing station out. `zeros` feeds raw zeros for it."""


class ScheduleParams(Section):
    epochs: PositiveInt = 60
    """The most passes over the data."""
    batch_size: Annotated[int, Field(ge=2)] = 128
    """The most samples in a step, over all workers."""
    min_steps: NonNegativeInt = 8
    """An epoch repeats a small dataset until it has this many steps."""
    optimizer: Literal["adam", "sgd", "nesterov"] = "adam"
    """Adam with decoupled weight decay, or SGD with plain or Nesterov momentum of 0.9."""
    learning_rate: PositiveFloat = 2e-3
    """The peak learning rate."""
    decay: Literal["cosine", "none"] = "cosine"
    """`cosine` warms up, then lowers the learning rate to zero over `epochs`."""
    weight_decay: NonNegativeFloat = 0.0
    """Pulls the weights towards zero."""
    patience: PositiveInt | None = None
    """Stop after this many epochs without improvement."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """`auto` is bf16 where the hardware has it. Losses and predictions are always fp32."""


class PretrainParams(ScheduleParams):
    epochs: PositiveInt = 20
    """The most passes over the unlabelled windows."""
    batch_size: Annotated[int, Field(ge=2)] = 512
    """The most samples in a step, over all workers."""
    learning_rate: PositiveFloat = 1e-3
    """The peak learning rate."""
    mask_rate: Rate = 0.5
    """CroSSL and DAE: the chance that a station is hidden."""
    variance_weight: NonNegativeFloat = 50.0
    """CroSSL: the paper's lambda."""
    invariance_weight: NonNegativeFloat = 0.1
    """CroSSL: the paper's mu. It weighs a sum over the embedding, not a mean."""
    covariance_weight: NonNegativeFloat = 1.0
    """CroSSL: the paper's nu."""
    noise_variance: PositiveFloat = 4.5e-2
    """AutoFi: the variance of the noise that makes each view."""
    probability_size: Annotated[int, Field(ge=2)] = 16
    """AutoFi: the size of the softmax."""
    information_weight: NonNegativeFloat = 2.3
    """AutoFi: the paper's alpha_m."""
    geometry_weight: NonNegativeFloat = 2.1
    """AutoFi: the paper's alpha_g."""


class TrainParams(ScheduleParams):
    stop_on: Literal["validation", "training"] = "validation"
    """What `patience` watches. `validation` also keeps the best epoch, and `training` the last."""
    label_smoothing: Rate = 0.0
    """For classes, the share of each target that is spread over all of them."""


class AugmentParams(Section):
    mask_rate: Rate = 0.5
    """Station masking: the chance that a station is hidden."""
    erase_span: tuple[Share, Share] = (0.4, 0.6)
    """Random erasing of windows: the least and the most of a station's features that are erased."""
    probability: Share = 0.8
    """Networks: the chance that a sample is augmented in a step."""
    copies: PositiveInt = 4
    """Forests: augmented copies that are added to the training set."""


class HeadParams(Section):
    kind: Literal["auto", "forest", "mlp", "cnn"] = "auto"
    """A forest on frozen features, or a fine-tuned network. `auto` is `cnn` for pictures, else `mlp`
    after pre-training and `forest` without."""
    width: PositiveInt = 128
    """Hidden units of the MLP, or channels in the first layer of the CNN."""
    trees: PositiveInt = 100
    """Trees in the forest."""
    feature_share: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of the features that a tree's node tries; by default the square root of their number."""
    leaf_size: PositiveInt = 1
    """The fewest samples in a tree's leaf."""
    constant: Literal["mean", "center"] = "mean"
    """What `constant` predicts: the labels' mean, or the middle of their range (for pictures, the median)."""


class ClipParams(Section):
    width: PositiveInt = 64
    """Channels in the first stage of the ResNet. The cost goes as its square."""
    reverse_scans: bool = False
    """Wi-CSNet: also scan each order backwards."""
    erasing: Share = 0.0
    """The chance that a training clip has a rectangle erased."""
    shift: Share = 0.2
    """The most that a training clip is moved in time, as a share of its length."""
    stretch: NonNegativeFloat = 0.25
    """A training clip is played up to 1 + this times faster or slower."""
    gain: NonNegativeFloat = 0.3
    """A training clip is scaled by up to 1 + this, up or down."""
    mirror: Share = 0.0
    """The chance that a training clip's subcarriers are reversed."""
    invert: Share = 0.0
    """The chance that a training clip's `change` has its sign reversed."""
    compand: NonNegativeFloat = 0.0
    """Standardised `change` becomes asinh(this * change), which lifts faint movement. 0 leaves it as it is."""
    stations: PositiveInt = 2
    """`crossl_wicsnet`: how many of a clip's stations, drawn at random, a training step sees."""


class FusionParams(Section):
    anchors: NonNegativeInt = 256
    """Regression: points of the probability map. 0 predicts the numbers directly."""
    blur: PositiveFloat = 0.06
    """Regression: the width of a label on that map, in standard deviations of the labels."""
    subsets: Literal["uniform", "independent", "all"] = "uniform"
    """The stations that a training window keeps: a uniformly drawn number of them, those that masking at
    `augment.mask_rate` leaves, or all."""
    solo_weight: NonNegativeFloat = 1.0
    """The weight of each station's loss on its own, in `crossl_wicsnet` too."""
    spread: NonNegativeFloat = 0.5
    """An unlabelled window within this many window widths of a label trains with it. 0 uses none."""


class Params(Section):
    network: NetworkParams = NetworkParams()
    pretrain: PretrainParams = PretrainParams()
    augment: AugmentParams = AugmentParams()
    head: HeadParams = HeadParams()
    train: TrainParams = TrainParams()
    clip: ClipParams = ClipParams()
    fusion: FusionParams = FusionParams()
