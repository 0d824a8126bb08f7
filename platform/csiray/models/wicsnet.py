"""Wi-CSNet: ResNet18 with asymmetric strides, SimAM and a cross-scanning state-space block."""

from torch import Tensor, nn

from csiray.kernels import Backend
from csiray.models.cs_ssd import CrossScanSSD
from csiray.models.resnet import TimeLast, convolution, stage
from csiray.models.simam import SimAM


class WiCSNet(nn.Module):
    """Classify clips of shape (batch, channels, time, subcarriers). The children are the rows of Table 1.

    Args:
        in_channels: Channels of a clip, such as receive antennas.
        classes: Number of logits.
        asymmetric: Keep the time resolution in the first convolution and in layer 2.
        simam: Apply SimAM after layer 2.
        cs_ssd: Apply the cross-scanning block after layer 3. With all three off this is ResNet18.
        reverse_scans: Also scan each order backwards. It adds no parameters.
        width: Channels of layer 1; every other size follows. The cost goes as its square.
        backend: The implementation of the scan; see `csiray.kernels.ssd`.
    """

    def __init__(
        self,
        in_channels: int,
        classes: int,
        *,
        asymmetric: bool = True,
        simam: bool = True,
        cs_ssd: bool = True,
        reverse_scans: bool = False,
        width: int = 64,
        backend: Backend = "auto",
    ) -> None:
        super().__init__()
        if width < 2:
            raise ValueError(f"width must be at least 2, not {width}.")
        early_stride = (1, 2) if asymmetric else (2, 2)
        self.in_channels = in_channels
        self.embedding_width = 8 * width
        self.stem = TimeLast(*convolution(in_channels, width, 7, early_stride))
        # ReLU commutes with a maximum, and after the pooling it has a quarter as much to do.
        self.pool = TimeLast(nn.MaxPool2d(3, stride=2, padding=1), nn.ReLU(inplace=True))
        self.layer1 = stage(width, width, (1, 1))
        self.layer2 = stage(width, 2 * width, early_stride)
        self.simam = SimAM() if simam else nn.Identity()
        self.layer3 = stage(2 * width, 4 * width, (2, 2))
        self.cs_ssd = CrossScanSSD(4 * width, reverse_scans=reverse_scans, backend=backend) if cs_ssd else nn.Identity()
        self.layer4 = stage(4 * width, 8 * width, (2, 2))
        self.average = nn.AdaptiveAvgPool2d(1)
        self.classifier = nn.Linear(self.embedding_width, classes)

    def embed(self, clips: Tensor) -> Tensor:
        """The pooled features, (batch, embedding_width)."""
        if clips.ndim != 4 or clips.shape[1] != self.in_channels:
            expected = f"(batch, {self.in_channels}, time, subcarriers)"
            raise ValueError(f"Clips must have shape {expected}, not {tuple(clips.shape)}.")
        features = self.layer1(self.pool(self.stem(clips)))
        features = self.simam(self.layer2(features))
        features = self.cs_ssd(self.layer3(features))
        return self.average(self.layer4(features)).flatten(1)

    def forward(self, clips: Tensor) -> Tensor:
        """The logits, (batch, classes)."""
        return self.classifier(self.embed(clips))
