"""What a receiver makes of the channel: phase offsets, noise, gain control and quantisation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.special import ndtri

from csiray.simulate.ofdm import SPACING_HZ, Band, response
from csiray.simulate.propagation import LIGHT_M_S, Link, Paths
from csiray.simulate.traffic import Traffic

_GAIN_STEP_DB = 2.0
_GAIN_ERROR_DB = 0.4
# Noise is looked up by 16 random bits: drawing normal numbers would take half of all the simulator's time.
_NORMAL_QUANTILES = ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)


class Frames(NamedTuple):
    """Received frames. `iq` is int16 `(frames, fft_size, 2)`: FFT order, real then imaginary, nulls zero.

    `numbers` counts the frames that were sent, so it skips those that were lost.
    """

    times_s: np.ndarray
    numbers: np.ndarray
    rssi_dbm: np.ndarray
    iq: np.ndarray


@dataclass(frozen=True)
class Radio:
    """A chip. Its gain control aims at an RMS of `level` counts, and its output has `bits` bits.

    The noise is a fixed floor plus distortion `distortion_db` relative to the signal.
    """

    band: Band
    transmit_dbm: float
    noise_floor_dbm: float
    distortion_db: float
    level: float
    bits: int

    def measure(self, paths: Paths, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The `rssi_dbm` and `iq` of `Frames`."""
        count, fft_size, occupied = len(paths.gains), self.band.fft_size, self.band.occupied
        # The carriers are not locked, and the start of a frame is found only to the nearest sample.
        carrier_offset = np.exp(2j * np.pi * rng.random((count, 1)))
        sampling_offset_m = rng.uniform(-0.5, 0.5, (count, 1)) * LIGHT_M_S / (fft_size * SPACING_HZ)
        csi = response(Paths(paths.gains * carrier_offset, paths.lengths_m + sampling_offset_m), self.band)
        csi[:, ~occupied] = 0
        values = csi.view(np.float32)

        power = np.einsum("fk,fk->f", values, values) / occupied.sum()
        noise = power * _ratio(self.distortion_db) + _ratio(self.noise_floor_dbm - self.transmit_dbm)
        sensed_db = 10 * np.log10(power + noise) + rng.normal(0, _GAIN_ERROR_DB, count)
        gains = self.level / np.sqrt(_ratio(_GAIN_STEP_DB * np.rint(sensed_db / _GAIN_STEP_DB)))
        draws = rng.bit_generator.random_raw(values.size // 4).view("<u2").reshape(values.shape)
        iq = _digitise(values, np.sqrt(noise / 2), draws, _NORMAL_QUANTILES, gains, self.bits)
        iq = iq.reshape(count, fft_size, 2)
        iq[:, ~occupied] = 0
        return np.rint(self.transmit_dbm + sensed_db).astype(np.int8), iq

    def listen(
        self,
        link: Link,
        traffic: Traffic,
        sent: Iterable[np.ndarray],
        seconds: float,
        rng: np.random.Generator,
    ) -> Iterator[Frames]:
        """One block of frames, possibly empty, for each block of send times."""
        outages = traffic.outages(seconds, rng)
        sent_before = 0
        for times_s in sent:
            heard = np.flatnonzero(traffic.heard(times_s, outages, rng))
            yield Frames(times_s[heard], sent_before + heard, *self.measure(link.paths(times_s[heard]), rng))
            sent_before += len(times_s)


def random_mac(vendor: str, number: int, rng: np.random.Generator) -> bytes:
    """An address with the three hexadecimal bytes `vendor`. Addresses sort by `number`, and never clash."""
    return bytes.fromhex(vendor) + bytes([number]) + rng.bytes(2)


def _ratio(decibels: np.ndarray | float) -> np.ndarray:
    return np.power(10.0, decibels / 10)


@njit(cache=True)
def _digitise(
    values: np.ndarray,
    sigmas: np.ndarray,
    draws: np.ndarray,
    quantiles: np.ndarray,
    gains: np.ndarray,
    bits: int,
) -> np.ndarray:
    """Add noise to `(frames, values)`, amplify, round and saturate. `sigmas` and `gains` are per frame."""
    out = np.empty(values.shape, np.int16)
    lowest, highest = np.float32(-(2 ** (bits - 1))), np.float32(2 ** (bits - 1) - 1)
    for frame in range(len(values)):
        sigma, gain = np.float32(sigmas[frame]), np.float32(gains[frame])
        for i in range(values.shape[1]):
            value = gain * (values[frame, i] + sigma * quantiles[draws[frame, i]])
            out[frame, i] = np.int32(min(max(np.rint(value), lowest), highest))
    return out
