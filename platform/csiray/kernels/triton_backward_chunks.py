"""The parallel half of the backward pass. With the states and their gradients saved, chunks are independent.

A program owns one chunk of one group and sums over that group's heads and channels itself. So there are no
atomics, and every run gives the same bits.

Triton 3.4 to 3.7.0 miscompiles a product of a transposed product on Hopper. Only loaded tiles are transposed
in these kernels, and a matrix that is needed both ways round is computed both ways round.
"""

import triton
import triton.language as tl

from csiray.kernels.triton_tiles import chunk_clock, load_steps, load_tile, product, store_tile, time_between


@triton.jit(do_not_specialize=["dt_batch_stride", "dt_head_stride", "batch", "length"])
def chunks_backward(
    x_ptr: tl.tensor,
    dt_ptr: tl.tensor,
    A_ptr: tl.tensor,
    B_ptr: tl.tensor,
    C_ptr: tl.tensor,
    dy_ptr: tl.tensor,
    states_ptr: tl.tensor,
    dstates_ptr: tl.tensor,
    shares_ptr: tl.tensor,
    ddt_ptr: tl.tensor,
    dA_ptr: tl.tensor,
    dB_ptr: tl.tensor,
    dC_ptr: tl.tensor,
    dD_ptr: tl.tensor,
    x_strides: tl.tuple,
    dt_batch_stride: tl.tensor,
    dt_step_stride: tl.tensor,
    dt_head_stride: tl.tensor,
    B_strides: tl.tuple,
    C_strides: tl.tuple,
    A_stride: tl.tensor,
    dy_strides: tl.tuple,
    batch: tl.tensor,
    length: tl.tensor,
    HEADS: tl.constexpr,
    GROUPS: tl.constexpr,
    HEAD_DIM: tl.constexpr,
    STATE: tl.constexpr,
    CHUNK: tl.constexpr,
    SLICE: tl.constexpr,
    PADDED_STATE: tl.constexpr,
) -> None:
    """Write ddt, dB and dC. The first program of each group also adds up its heads' shares of dA and dD."""
    GROUP_SIZE: tl.constexpr = HEADS // GROUPS
    chunks = tl.cdiv(length, CHUNK)
    program = tl.program_id(0).to(tl.int64)
    sequence = program // GROUPS // chunks
    chunk = tl.program_id(0) // GROUPS % chunks
    group = program % GROUPS
    modes = tl.arange(0, PADDED_STATE)
    local = tl.arange(0, CHUNK)
    steps = chunk * CHUNK + local

    B_ptr += sequence * B_strides[0] + group * B_strides[2]
    C_ptr += sequence * C_strides[0] + group * C_strides[2]
    dB = tl.zeros((CHUNK, PADDED_STATE), tl.float32)
    dC = tl.zeros((CHUNK, PADDED_STATE), tl.float32)
    for member in range(GROUP_SIZE):
        head = group * GROUP_SIZE + member
        x_base = x_ptr + sequence * x_strides[0] + head * x_strides[2]
        dy_base = dy_ptr + sequence * dy_strides[0] + head * dy_strides[2]
        saved = ((sequence * HEADS + head) * chunks + chunk) * (STATE * HEAD_DIM)

        by_reader = tl.zeros((CHUNK, CHUNK), tl.float32)  # [i, j] = dy[i] . x[j]
        by_writer = tl.zeros((CHUNK, CHUNK), tl.float32)  # its transpose
        dread = tl.zeros((CHUNK, PADDED_STATE), tl.float32)
        dwritten = tl.zeros((CHUNK, PADDED_STATE), tl.float32)
        carried = tl.zeros((PADDED_STATE,), tl.float32)
        for first in range(0, HEAD_DIM, SLICE):
            channels = first + tl.arange(0, SLICE)
            x = load_tile(x_base, steps, x_strides[1], length, channels, x_strides[3], HEAD_DIM)
            dy = load_tile(dy_base, steps, dy_strides[1], length, channels, dy_strides[3], HEAD_DIM)
            state = load_tile(states_ptr + saved, modes, HEAD_DIM, STATE, channels, 1, HEAD_DIM)
            dstate = load_tile(dstates_ptr + saved, modes, HEAD_DIM, STATE, channels, 1, HEAD_DIM)
            by_reader += product(dy, tl.trans(x))
            by_writer += product(x, tl.trans(dy))
            dread += product(dy, tl.trans(state))
            dwritten += product(x, tl.trans(dstate))
            carried += tl.sum(state.to(tl.float32) * dstate, 1)

        B = load_tile(B_ptr, steps, B_strides[1], length, modes, B_strides[3], STATE).to(x_ptr.dtype.element_ty)
        C = load_tile(C_ptr, steps, C_strides[1], length, modes, C_strides[3], STATE).to(B.dtype)
        A = tl.load(A_ptr + head * A_stride).to(tl.float32)
        dt_base = dt_ptr + sequence * dt_batch_stride + head * dt_head_stride
        dt = load_steps(dt_base, steps, dt_step_stride, length)
        elapsed, error, remaining, total = chunk_clock(dt)

        dread *= tl.exp(A * elapsed)[:, None]
        dwritten *= tl.exp(A * remaining)[:, None]
        read = tl.sum(dread * C, 1)
        written = tl.sum(dwritten * B, 1)
        decay = tl.exp(A * tl.abs(time_between(elapsed, error)))
        by_reader = tl.where(local[:, None] >= local[None, :], by_reader * decay, 0.0)
        dC += dread + product(by_reader * dt[None, :], B)
        by_writer = tl.where(local[:, None] <= local[None, :], by_writer * decay, 0.0)
        dB += (dwritten + product(by_writer, C)) * dt[:, None]
        if member == GROUP_SIZE - 1:
            # Storing here, not after the loop, frees these tiles' registers for what follows.
            origin = (sequence * length * GROUPS + group) * STATE
            store_tile(dB_ptr + origin, dB, steps, GROUPS * STATE, length, modes, STATE)
            store_tile(dC_ptr + origin, dC, steps, GROUPS * STATE, length, modes, STATE)

        # dt scales its own step's input, and its decay scales every path that crosses the step: paths within
        # the chunk, from the old state to an output, from an input to the new state, and from state to state.
        # The diagonal crosses nothing, and under strong decay it would drown the rest in the difference.
        paths = product(B, tl.trans(C)) * by_writer
        within = tl.where(local[:, None] < local[None, :], paths * dt[:, None], 0.0)
        ending = tl.sum(within, 0) + read
        starting = tl.sum(within, 1) + written * dt
        leaving = tl.sum(written * dt) + tl.exp(A * total) * tl.sum(carried)
        crossing = tl.cumsum(ending - starting, 0, reverse=True) + leaving
        ddt = tl.sum(paths, 1) + written + A * crossing
        ddt_offsets = (sequence * length + steps) * HEADS + head
        tl.store(ddt_ptr + ddt_offsets, ddt.to(ddt_ptr.dtype.element_ty), steps < length)

    if program < GROUPS:
        count = batch * ((HEAD_DIM + SLICE - 1) // SLICE)
        for member in range(GROUP_SIZE):
            head = group * GROUP_SIZE + member
            _add_shares(shares_ptr + head * count * 2, count, dA_ptr + head)
            _add_shares(shares_ptr + head * count * 2 + 1, count, dD_ptr + head)


@triton.jit
def _add_shares(shares_ptr: tl.tensor, count: tl.tensor, sum_ptr: tl.tensor) -> None:
    """Sum `count` values that lie two apart."""
    BLOCK: tl.constexpr = 256
    total = tl.zeros((BLOCK,), tl.float32)
    for first in range(0, count, BLOCK):
        shares = first + tl.arange(0, BLOCK)
        total += tl.load(shares_ptr + 2 * shares, shares < count, 0.0)
    tl.store(sum_ptr, tl.sum(total).to(sum_ptr.dtype.element_ty))
