import pytest
import torch

from csiray.models.cs_ssd import CrossScanSSD


def scan_cells(block, grid, cells):
    """Run the mixer over one sample's cells in the given order, and put each output back in its cell."""
    outputs = block.mixer(torch.stack([grid[cell] for cell in cells])[None])[0]
    result = torch.zeros_like(grid)
    for cell, output in zip(cells, outputs, strict=True):
        result[cell] = output
    return result


@pytest.mark.parametrize("reverse_scans", [False, True])
def test_matches_equation_9_cell_by_cell(reverse_scans):
    torch.manual_seed(0)
    block = CrossScanSSD(32, reverse_scans=reverse_scans).double()
    features = torch.randn(2, 32, 5, 3, dtype=torch.float64)
    orders = [[(t, s) for s in range(3) for t in range(5)], [(t, s) for t in range(5) for s in range(3)]]
    directions = [1, -1] if reverse_scans else [1]

    for sample, found in zip(features, block(features), strict=True):
        grid = torch.einsum("wc,cts->tsw", block.reduce.weight, sample)
        paths = [sum(scan_cells(block, grid, cells[::d]) for d in directions) / len(directions) for cells in orders]
        weights = block.gate(torch.cat([path.mean((0, 1)) for path in paths]))
        assert weights.sum().item() == pytest.approx(1)
        fused = weights[0] * paths[0] + weights[1] * paths[1]
        wanted = sample + block.scale * torch.einsum("cw,tsw->cts", block.restore.weight, fused)
        torch.testing.assert_close(found, wanted, rtol=1e-10, atol=1e-10)
