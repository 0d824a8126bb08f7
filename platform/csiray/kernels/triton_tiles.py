"""Device functions that the forward and backward kernels share."""

import triton
import triton.language as tl


@triton.jit
def load_tile(
    base: tl.tensor,
    rows: tl.tensor,
    row_stride: tl.tensor,
    row_count: tl.tensor,
    columns: tl.tensor,
    column_stride: tl.tensor,
    column_count: tl.tensor,
) -> tl.tensor:
    """A tile of a strided matrix, with zeros outside it. Zero padding leaves the scan unchanged."""
    offsets = rows[:, None].to(tl.int64) * row_stride + columns[None, :].to(tl.int64) * column_stride
    inside = (rows[:, None] < row_count) & (columns[None, :] < column_count)
    return tl.load(base + offsets, mask=inside, other=0.0)


@triton.jit
def store_tile(
    base: tl.tensor,
    tile: tl.tensor,
    rows: tl.tensor,
    row_stride: tl.tensor,
    row_count: tl.tensor,
    columns: tl.tensor,
    column_count: tl.tensor,
) -> None:
    """Write into a matrix whose rows are contiguous, in that matrix's type."""
    offsets = rows[:, None].to(tl.int64) * row_stride + columns[None, :]
    inside = (rows[:, None] < row_count) & (columns[None, :] < column_count)
    tl.store(base + offsets, tile.to(base.dtype.element_ty), mask=inside)


@triton.jit
def product(left: tl.tensor, right: tl.tensor) -> tl.tensor:
    """A matrix product in the type of `right`, accumulated in fp32.

    Plain TF32 would round fp32 inputs to 10 bits; three passes keep their precision on tensor cores.
    """
    return tl.dot(left.to(right.dtype), right, input_precision="tf32x3")


@triton.jit
def chunk_clock(dt: tl.tensor) -> tuple[tl.tensor, tl.tensor, tl.tensor, tl.tensor]:
    """The time from the chunk's start to each step with its rounding error, the time left, and the total.

    Decays depend on differences of these times. After one large step an fp32 sum has lost the small ones
    that follow, so this short vector is summed in float64 and kept as two fp32 parts.
    """
    wide = dt.to(tl.float64)
    elapsed = tl.cumsum(wide, 0)
    total = tl.sum(wide, 0)
    rounded = elapsed.to(tl.float32)
    error = (elapsed - rounded.to(tl.float64)).to(tl.float32)
    return rounded, error, (total - elapsed).to(tl.float32), total.to(tl.float32)


@triton.jit
def time_between(elapsed: tl.tensor, error: tl.tensor) -> tl.tensor:
    """[i, j]: the time from step j to step i, or its negative where j is the later one."""
    return (elapsed[:, None] - elapsed[None, :]) + (error[:, None] - error[None, :])


@triton.jit
def load_steps(dt_ptr: tl.tensor, steps: tl.tensor, stride: tl.tensor, length: tl.tensor) -> tl.tensor:
    """A chunk's dt in fp32. Steps past the end take no time, so they change nothing."""
    return tl.load(dt_ptr + steps.to(tl.int64) * stride, steps < length, 0.0).to(tl.float32)


@triton.jit
def own_slice(
    HEADS: tl.constexpr, GROUPS: tl.constexpr, HEAD_DIM: tl.constexpr, SLICE: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor, tl.tensor]:
    """The sequence, head, group and channels of a program of either scan. The first three are 64-bit."""
    SLICES: tl.constexpr = (HEAD_DIM + SLICE - 1) // SLICE
    program = tl.program_id(0).to(tl.int64)
    head = program // SLICES % HEADS
    channels = tl.program_id(0) % SLICES * SLICE + tl.arange(0, SLICE)
    return program // (HEADS * SLICES), head, head // (HEADS // GROUPS), channels
