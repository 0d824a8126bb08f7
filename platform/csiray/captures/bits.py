"""Integers at any byte position, for compiled code. Callers check the bounds.

Numba's cache watches only the file of the function that it stores. After changing a compiled function
that other files call, such as these, delete the `*.nbi` files under `captures/`.
"""

import numpy as np
from numba import njit

compiled = njit(cache=True, nogil=True, error_model="numpy")
# For small functions that only other compiled functions call. They allocate nothing, and without numba's
# runtime they do not count references to their arrays at every call. Wrappers would only add to the first run's
# compiling.
inner = njit(forceinline=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]
# For loops that take a compiled function as an argument: unless inlined, their callers cannot be cached.
template = njit(inline="always")


@inner
def u8(data: np.ndarray, at: int) -> int:
    # An unsigned index spares the test for a negative one, which lets LLVM merge neighbouring loads.
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]


@inner
def u16(data: np.ndarray, at: int, big: bool) -> int:
    first, second = u8(data, at), u8(data, at + 1)
    return first << 8 | second if big else second << 8 | first


@inner
def u32(data: np.ndarray, at: int, big: bool) -> int:
    first, second = u16(data, at, big), u16(data, at + 2, big)
    return first << 16 | second if big else second << 16 | first


@inner
def signed(value: int, bits: int) -> int:
    """The lowest bits of `value`, in two's complement."""
    return (value << (64 - bits)) >> (64 - bits)


@inner
def mac(data: np.ndarray, at: int) -> int:
    return u16(data, at, True) << 32 | u32(data, at + 2, True)


@inner
def frame_type(frame_control: int) -> int:
    """A position in FRAME_TYPES, from the first byte of an 802.11 frame."""
    return frame_control >> 2 & 3
