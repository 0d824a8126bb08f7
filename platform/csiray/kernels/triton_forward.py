"""The forward scan in one launch.

A program owns one head of one sequence and a slice of its channels. It walks the chunks in order, with the
state in registers. With t the running sum of dt in a chunk, T its total and h the state before the chunk:

    y[i] = sum over j <= i of (C[i] . B[j]) exp(A (t[i] - t[j])) dt[j] x[j]  +  exp(A t[i]) h C[i]  +  D x[i]
    h   <- exp(A T) h  +  sum over j of exp(A (T - t[j])) dt[j] outer(x[j], B[j])
"""

import triton
import triton.language as tl

from csiray.kernels.triton_tiles import chunk_clock, load_steps, load_tile, own_slice, product, store_tile, time_between


@triton.jit(do_not_specialize=["dt_batch_stride", "dt_head_stride", "length"])
def scan_forward(
    x_ptr: tl.tensor,
    dt_ptr: tl.tensor,
    A_ptr: tl.tensor,
    B_ptr: tl.tensor,
    C_ptr: tl.tensor,
    D_ptr: tl.tensor,
    y_ptr: tl.tensor,
    states_ptr: tl.tensor,
    x_strides: tl.tuple,
    dt_batch_stride: tl.tensor,
    dt_step_stride: tl.tensor,
    dt_head_stride: tl.tensor,
    B_strides: tl.tuple,
    C_strides: tl.tuple,
    A_stride: tl.tensor,
    D_stride: tl.tensor,
    length: tl.tensor,
    HEADS: tl.constexpr,
    GROUPS: tl.constexpr,
    HEAD_DIM: tl.constexpr,
    STATE: tl.constexpr,
    CHUNK: tl.constexpr,
    SLICE: tl.constexpr,
    PADDED_STATE: tl.constexpr,
) -> None:
    """Write y and, unless `states_ptr` is None, the state before each chunk. Both are contiguous."""
    sequence, head, group, channels = own_slice(HEADS, GROUPS, HEAD_DIM, SLICE)
    modes = tl.arange(0, PADDED_STATE)
    local = tl.arange(0, CHUNK)
    chunks = tl.cdiv(length, CHUNK)

    x_ptr += sequence * x_strides[0] + head * x_strides[2]
    dt_ptr += sequence * dt_batch_stride + head * dt_head_stride
    B_ptr += sequence * B_strides[0] + group * B_strides[2]
    C_ptr += sequence * C_strides[0] + group * C_strides[2]
    y_ptr += (sequence * length * HEADS + head) * HEAD_DIM
    A = tl.load(A_ptr + head * A_stride).to(tl.float32)
    D = 0.0 if D_ptr is None else tl.load(D_ptr + head * D_stride).to(tl.float32)

    state = tl.zeros((PADDED_STATE, SLICE), tl.float32)
    for chunk in range(chunks):
        steps = chunk * CHUNK + local
        x = load_tile(x_ptr, steps, x_strides[1], length, channels, x_strides[3], HEAD_DIM)
        B = load_tile(B_ptr, steps, B_strides[1], length, modes, B_strides[3], STATE).to(x.dtype)
        C = load_tile(C_ptr, steps, C_strides[1], length, modes, C_strides[3], STATE).to(x.dtype)
        dt = load_steps(dt_ptr, steps, dt_step_stride, length)
        elapsed, error, remaining, total = chunk_clock(dt)
        if states_ptr is not None:
            saved_ptr = states_ptr + ((sequence * HEADS + head) * chunks + chunk) * (HEAD_DIM * STATE)
            store_tile(saved_ptr, state, modes, HEAD_DIM, STATE, channels, HEAD_DIM)

        causal = local[:, None] >= local[None, :]
        decay = tl.exp(tl.where(causal, A * time_between(elapsed, error), float("-inf")))
        y = product(product(C, tl.trans(B)) * decay * dt[None, :], x)
        y += product(C, state.to(x.dtype)) * tl.exp(A * elapsed)[:, None] + D * x.to(tl.float32)
        store_tile(y_ptr, y, steps, HEADS * HEAD_DIM, length, channels, HEAD_DIM)

        written = x * (tl.exp(A * remaining) * dt)[:, None]
        state = tl.exp(A * total) * state + product(tl.trans(B), written.to(x.dtype))
