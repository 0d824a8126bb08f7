"""The sequential half of the backward pass: the forward scan mirrored in time.

Programs are laid out as in the forward kernel, walk the chunks in reverse and carry the state's gradient.
They do only what needs that order or belongs to one slice of channels; `chunks_backward` does the rest.
"""

import triton
import triton.language as tl

from csiray.kernels.triton_tiles import chunk_clock, load_steps, load_tile, own_slice, product, store_tile, time_between


@triton.jit(do_not_specialize=["dt_batch_stride", "dt_head_stride", "batch", "length"])
def scan_backward(
    x_ptr: tl.tensor,
    dt_ptr: tl.tensor,
    A_ptr: tl.tensor,
    B_ptr: tl.tensor,
    C_ptr: tl.tensor,
    D_ptr: tl.tensor,
    dy_ptr: tl.tensor,
    states_ptr: tl.tensor,
    dstates_ptr: tl.tensor,
    shares_ptr: tl.tensor,
    dx_ptr: tl.tensor,
    x_strides: tl.tuple,
    dt_batch_stride: tl.tensor,
    dt_step_stride: tl.tensor,
    dt_head_stride: tl.tensor,
    B_strides: tl.tuple,
    C_strides: tl.tuple,
    A_stride: tl.tensor,
    D_stride: tl.tensor,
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
    """Write dx, the state's gradient after each chunk, and shares of dA and dD: (heads, batch, slices, 2)."""
    SLICES: tl.constexpr = (HEAD_DIM + SLICE - 1) // SLICE
    sequence, head, group, channels = own_slice(HEADS, GROUPS, HEAD_DIM, SLICE)
    modes = tl.arange(0, PADDED_STATE)
    local = tl.arange(0, CHUNK)
    chunks = tl.cdiv(length, CHUNK)

    x_ptr += sequence * x_strides[0] + head * x_strides[2]
    dy_ptr += sequence * dy_strides[0] + head * dy_strides[2]
    dt_ptr += sequence * dt_batch_stride + head * dt_head_stride
    B_ptr += sequence * B_strides[0] + group * B_strides[2]
    C_ptr += sequence * C_strides[0] + group * C_strides[2]
    dx_ptr += (sequence * length * HEADS + head) * HEAD_DIM
    A = tl.load(A_ptr + head * A_stride).to(tl.float32)
    D = 0.0 if D_ptr is None else tl.load(D_ptr + head * D_stride).to(tl.float32)

    dstate = tl.zeros((PADDED_STATE, SLICE), tl.float32)
    dA_by_step = tl.zeros((CHUNK,), tl.float32)
    dA_by_mode = tl.zeros((PADDED_STATE,), tl.float32)
    dD = tl.zeros((CHUNK, SLICE), tl.float32)
    for done in range(chunks):
        chunk = chunks - 1 - done
        steps = chunk * CHUNK + local
        x = load_tile(x_ptr, steps, x_strides[1], length, channels, x_strides[3], HEAD_DIM)
        dy = load_tile(dy_ptr, steps, dy_strides[1], length, channels, dy_strides[3], HEAD_DIM)
        B = load_tile(B_ptr, steps, B_strides[1], length, modes, B_strides[3], STATE).to(x.dtype)
        C = load_tile(C_ptr, steps, C_strides[1], length, modes, C_strides[3], STATE).to(x.dtype)
        saved = ((sequence * HEADS + head) * chunks + chunk) * (STATE * HEAD_DIM)
        state = load_tile(states_ptr + saved, modes, HEAD_DIM, STATE, channels, 1, HEAD_DIM)
        store_tile(dstates_ptr + saved, dstate, modes, HEAD_DIM, STATE, channels, HEAD_DIM)
        dt = load_steps(dt_ptr, steps, dt_step_stride, length)
        elapsed, error, remaining, total = chunk_clock(dt)

        # Rows are the steps that wrote to the state, columns those that read it.
        duration = -time_between(elapsed, error)
        decay = tl.exp(tl.where(local[:, None] <= local[None, :], A * duration, float("-inf")))
        scores = product(B, tl.trans(C)) * decay
        dwritten = product(B, dstate.to(x.dtype)) * tl.exp(A * remaining)[:, None]
        dx = (product(scores, dy) + dwritten) * dt[:, None] + D * dy.to(tl.float32)
        store_tile(dx_ptr, dx, steps, HEADS * HEAD_DIM, length, channels, HEAD_DIM)
        dD += dy.to(tl.float32) * x

        # dA is the sum over all paths of value times duration. Unlike the usual sum of dt times the gradient
        # of the log decay, this does not cancel when a step is large.
        dread = dy * tl.exp(A * elapsed)[:, None]
        dstate *= tl.exp(A * total)
        dA_by_step += dt * tl.sum((product(scores * duration, dy) + dwritten * remaining[:, None]) * x, 1)
        timed = product(tl.trans(C), (dread * elapsed[:, None]).to(x.dtype))
        dA_by_mode += tl.sum((timed + total * dstate) * state, 1)

        dstate += product(tl.trans(C), dread.to(x.dtype))

    share_ptr = shares_ptr + ((head * batch + sequence) * SLICES + tl.program_id(0) % SLICES) * 2
    tl.store(share_ptr, tl.sum(dA_by_step) + tl.sum(dA_by_mode))
    tl.store(share_ptr + 1, tl.sum(dD))
