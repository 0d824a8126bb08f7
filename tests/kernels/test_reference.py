import itertools
import math

import torch

from csiray.kernels import ssd
from csiray.kernels.comparison import example_inputs


def test_a_case_worked_by_hand():
    x = torch.tensor([1.0, 2.0, 0.0]).view(1, 3, 1, 1)
    dt = torch.tensor([1.0, 2.0, 1.0]).view(1, 3, 1)
    ones = torch.ones_like(x)
    y = ssd(x, dt, torch.tensor([-math.log(2)]), ones, 2 * ones, torch.tensor([10.0]), backend="reference")
    states = [1, 1 / 4 + 2 * 2, (1 / 4 + 2 * 2) / 2]
    torch.testing.assert_close(y.flatten(), 2 * torch.tensor(states) + 10 * x.flatten())


def test_matches_the_unrolled_sum():
    inputs = example_inputs(batch=2, length=6, heads=4, head_dim=3, groups=2, state=5)
    x, dt, A, B, C, D = (t.double() for t in inputs)
    wanted = D[:, None] * x
    for b, i, h in itertools.product(range(2), range(6), range(4)):
        for j in range(i + 1):
            decay = torch.exp(A[h] * dt[b, j + 1 : i + 1, h].sum())
            wanted[b, i, h] += (C[b, i, h // 2] @ B[b, j, h // 2]) * decay * dt[b, j, h] * x[b, j, h]
    torch.testing.assert_close(ssd(x, dt, A, B, C, D, backend="reference"), wanted, rtol=1e-12, atol=1e-12)
