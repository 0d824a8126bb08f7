"""Number formats. Each decoder copies chosen values of some records straight to their final places:

    out[starts[i] + places[j]] = value number picks[j] of the record at payload[offsets[i]]

`out` is flat complex64, and the index arrays are contiguous int64.
"""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

from csiray.captures.bits import bits_at, compiled, inner, signed, template, u32

_POWERS_OF_TWO = (2.0 ** np.arange(-32, 32)).astype(np.float32)


@template
def _gather(
    value: Callable,
    payload: ndarray,
    offsets: ndarray,
    picks: ndarray,
    out: ndarray,
    starts: ndarray,
    places: ndarray,
) -> None:
    for i in range(len(offsets)):
        offset, start = offsets[i], starts[i]
        for j in range(len(picks)):
            real, imaginary = value(payload, offset, picks[j])
            out[np.uint64(start + places[j])] = complex(np.float32(real), np.float32(imaginary))


@inner
def _int16(payload: ndarray, offset: int, pick: int) -> tuple[int, int]:
    word = u32(payload, offset + 4 * pick, False)
    return signed(word, 16), signed(word >> 16, 16)


@inner
def _int16_swapped(payload: ndarray, offset: int, pick: int) -> tuple[int, int]:
    imaginary, real = _int16(payload, offset, pick)
    return real, imaginary


@inner
def _packed_float(word: int, exponent_bits: int, magnitude_bits: int) -> tuple[float, float]:
    """From the lowest bit: a shared exponent, then magnitude and sign of the imaginary and the real part."""
    scale = _POWERS_OF_TWO[np.uint64(signed(word, exponent_bits) + 32)]
    mask = (1 << magnitude_bits) - 1
    imaginary = word >> exponent_bits
    real = imaginary >> (magnitude_bits + 1)
    return (
        np.float32((real & mask) * (1 - 2 * (real >> magnitude_bits & 1))) * scale,
        np.float32((imaginary & mask) * (1 - 2 * (imaginary >> magnitude_bits & 1))) * scale,
    )


@inner
def _bcm4358(payload: ndarray, offset: int, pick: int) -> tuple[float, float]:
    return _packed_float(u32(payload, offset + 4 * pick, False), 5, 8)


@inner
def _bcm4366(payload: ndarray, offset: int, pick: int) -> tuple[float, float]:
    return _packed_float(u32(payload, offset + 4 * pick, False), 6, 11)


@inner
def _int10_swapped(payload: ndarray, offset: int, pick: int) -> tuple[int, int]:
    word = bits_at(payload, offset, 20 * pick)
    return signed(word >> 10, 10), signed(word, 10)


@inner
def _int8_at_bit(payload: ndarray, offset: int, bit: int) -> tuple[int, int]:
    word = bits_at(payload, offset, bit)
    return signed(word, 8), signed(word >> 8, 8)


@compiled
def int16(payload: ndarray, offsets: ndarray, picks: ndarray, out: ndarray, starts: ndarray, places: ndarray) -> None:
    """Little-endian int16: real, then imaginary."""
    _gather(_int16, payload, offsets, picks, out, starts, places)


@compiled
def int16_swapped(
    payload: ndarray, offsets: ndarray, picks: ndarray, out: ndarray, starts: ndarray, places: ndarray
) -> None:
    """Little-endian int16: imaginary, then real."""
    _gather(_int16_swapped, payload, offsets, picks, out, starts, places)


@compiled
def bcm4358(payload: ndarray, offsets: ndarray, picks: ndarray, out: ndarray, starts: ndarray, places: ndarray) -> None:
    """32-bit words with 8-bit magnitudes and a 5-bit exponent."""
    _gather(_bcm4358, payload, offsets, picks, out, starts, places)


@compiled
def bcm4366(payload: ndarray, offsets: ndarray, picks: ndarray, out: ndarray, starts: ndarray, places: ndarray) -> None:
    """32-bit words with 11-bit magnitudes and a 6-bit exponent."""
    _gather(_bcm4366, payload, offsets, picks, out, starts, places)


@compiled
def int10_swapped(
    payload: ndarray, offsets: ndarray, picks: ndarray, out: ndarray, starts: ndarray, places: ndarray
) -> None:
    """A stream of 10-bit numbers, lowest bit first: imaginary, then real."""
    _gather(_int10_swapped, payload, offsets, picks, out, starts, places)


@compiled
def int8_at_bits(
    payload: ndarray, offsets: ndarray, picks: ndarray, out: ndarray, starts: ndarray, places: ndarray
) -> None:
    """int8 real and imaginary anywhere in a bit stream. Here `picks` are bit positions."""
    _gather(_int8_at_bit, payload, offsets, picks, out, starts, places)


def complex64(
    payload: ndarray, offsets: ndarray, picks: ndarray, out: ndarray, starts: ndarray, places: ndarray
) -> None:
    """Little-endian float32: real, then imaginary."""
    at_every_byte = np.ndarray(len(payload) - 7, "<c8", payload, strides=(1,))
    out[starts[:, None] + places] = at_every_byte[offsets[:, None] + 8 * picks]
