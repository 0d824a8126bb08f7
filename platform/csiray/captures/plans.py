"""Which subcarriers 802.11 frames occupy, by signed index k (0 is DC), and how tools order them."""

from collections.abc import Iterable


def mirrored(*spans: tuple[int, int]) -> tuple[int, ...]:
    """Both signs of every k in the inclusive spans, ascending."""
    return tuple(sorted(sign * k for low, high in spans for k in range(low, high + 1) for sign in (-1, 1)))


# The legacy training field, repeated in each 20 MHz of the channel. Every OFDM frame has these: 52, 104, 208.
LEGACY = {
    20: mirrored((1, 26)),
    40: mirrored((6, 31), (33, 58)),
    80: mirrored((6, 31), (33, 58), (70, 95), (97, 122)),
}
# HT and VHT frames.
OCCUPIED = {
    20: mirrored((1, 28)),
    40: mirrored((2, 58)),
    80: mirrored((2, 122)),
    160: mirrored((6, 126), (130, 250)),
}
# HE frames, whose subcarriers are four times as close.
OCCUPIED_HE = {
    20: mirrored((2, 122)),
    40: mirrored((3, 244)),
    80: mirrored((3, 500)),
    160: mirrored((12, 509), (515, 1012)),
}
# By |k|.
PILOTS = {20: (7, 21), 40: (11, 25, 53), 80: (11, 39, 75, 103), 160: (25, 53, 89, 117, 139, 167, 203, 231)}
PILOTS_HE: dict[int, tuple[int, ...]] = {
    20: (22, 48, 90, 116),
    40: (10, 36, 78, 104, 144, 170, 212, 238),
    80: (24, 92, 158, 226, 266, 334, 400, 468),
}
PILOTS_HE[160] = tuple(512 + sign * k for sign in (-1, 1) for k in PILOTS_HE[80])


def fft_order(subcarriers: Iterable[int], bins: int) -> dict[int, int]:
    return {k: k % bins for k in subcarriers}


def centred_order(subcarriers: Iterable[int], bins: int) -> dict[int, int]:
    return {k: k + bins // 2 for k in subcarriers}


def packed_order(subcarriers: Iterable[int]) -> dict[int, int]:
    """Ascending, with no bins for nulls."""
    return {k: position for position, k in enumerate(subcarriers)}
