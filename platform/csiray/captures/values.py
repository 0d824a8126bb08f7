"""Number formats. Each decoder copies chosen values of some records straight to their final places:

    out[starts[i] + j] = value number picks[j] of the record at payload[offsets[i]]

`out` is flat complex64, and the index arrays are contiguous int64.
"""

import numpy as np
from numpy import ndarray

from csiray.captures.bits import compiled, inner, u32
from csiray.captures.records import Decoder

_POWERS_OF_TWO = (2.0 ** np.arange(-32, 32)).astype(np.float32)


@inner
def _field(word: np.int32, at: int, bits: int) -> np.int32:
    """In two's complement. Numba widens every result, and 32 bits fill a vector with twice as many."""
    return np.int32(np.int32(word << 32 - at - bits) >> 32 - bits)


@inner
def _number(word: np.int32, at: int, bits: int, exponent_bits: int) -> np.float32:
    """A whole number, or a magnitude and a sign that the exponent in the word's lowest bits scales."""
    field = _field(word, at, bits)
    if not exponent_bits:
        return np.float32(field)
    magnitude = field & (1 << bits - 1) - 1
    scale = _POWERS_OF_TWO[np.uint64(_field(word, 0, exponent_bits) + 32)]
    return np.float32(np.int32(-magnitude if field < 0 else magnitude)) * scale


def _decoder(name: str, *, stride: int, bits: int, imaginary_first: bool = False, exponent_bits: int = 0) -> Decoder:
    """For values `stride` bits apart, lowest bit first: any shared exponent, then two fields of `bits` each."""
    real_at, imaginary_at = exponent_bits + bits * imaginary_first, exponent_bits + bits * (not imaginary_first)
    # A value that is no whole word is loaded from a byte early, where a header is, so as not to pass the stream's end.
    early = 0 if stride == 32 else 8

    def decode(payload: ndarray, offsets: ndarray, picks: ndarray, out: ndarray, starts: ndarray) -> None:
        # Gathering is kept apart from converting, so that the second can run on vectors.
        words, parts = np.empty(len(picks), np.uint32), out.view(np.float32)
        for i in range(len(offsets)):
            offset, row = offsets[i], parts[2 * starts[i] :]
            for j in range(len(picks)):
                words[j] = u32(payload, offset + (stride * picks[j] - early >> 3), False)
            for j in range(len(picks)):
                word = np.int32(words[j] >> early + (stride * picks[j] & 7))
                row[2 * j] = _number(word, real_at, bits, exponent_bits)
                row[2 * j + 1] = _number(word, imaginary_at, bits, exponent_bits)

    # Numba names its cache files after this. Processes that compile at once could mix up the entries of a shared one.
    decode.__qualname__ = name
    return compiled(decode)


int16 = _decoder("int16", stride=32, bits=16)
int16_swapped = _decoder("int16_swapped", stride=32, bits=16, imaginary_first=True)
int10_swapped = _decoder("int10_swapped", stride=20, bits=10, imaginary_first=True)
int8_at_bits = _decoder("int8_at_bits", stride=1, bits=8)
bcm4358 = _decoder("bcm4358", stride=32, bits=9, imaginary_first=True, exponent_bits=5)
bcm4366 = _decoder("bcm4366", stride=32, bits=12, imaginary_first=True, exponent_bits=6)


def complex64(payload: ndarray, offsets: ndarray, picks: ndarray, out: ndarray, starts: ndarray) -> None:
    """Little-endian float32: real, then imaginary."""
    at_every_byte = np.ndarray(len(payload) - 7, "<c8", payload, strides=(1,))
    out[starts[:, None] + np.arange(len(picks))] = at_every_byte[offsets[:, None] + 8 * picks]
