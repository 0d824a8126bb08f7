"""A station encoder: convolutions along the subcarriers. Name it in `network.encoder` as `conv_encoder:Conv`."""

from torch import nn


class Conv(nn.Module):
    def __init__(self, stations, features, width, depth, dropout):
        super().__init__()
        self.width = width
        self.layers = nn.Sequential(
            nn.Conv1d(1, 4, kernel_size=5, padding=2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Dropout(dropout),
            nn.Linear(4 * features, width),
        )

    def forward(self, features):
        """(samples, stations, features) to (samples, stations, width). Stations must not mix, since any may be lost."""
        return self.layers(features.flatten(0, 1)[:, None]).unflatten(0, features.shape[:2])
