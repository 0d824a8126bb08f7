"""A forest as plain tensor operations, which any ONNX runtime can run."""

import torch
from torch import Tensor, nn

from csiray.methods.forest import Forest


class TensorForest(nn.Module):
    """Every tree takes one step down at a time. A leaf leads to itself, so all take as many steps as the deepest."""

    roots: Tensor
    feature: Tensor
    threshold: Tensor
    left: Tensor
    right: Tensor
    leaf: Tensor
    leaves: Tensor

    def __init__(self, forest: Forest) -> None:
        super().__init__()
        feature, link, threshold = forest.nodes.T.contiguous()
        is_leaf, own = feature < 0, torch.arange(len(feature), dtype=torch.int32)
        arrays = {
            "roots": forest.roots.int(),
            "feature": feature.clamp(min=0),
            "threshold": threshold.clone().view(torch.float32),
            "left": torch.where(is_leaf, own, own + 1),
            "right": torch.where(is_leaf, own, link),
            "leaf": torch.where(is_leaf, link, 0),
            "leaves": forest.leaves,
        }
        for name, values in arrays.items():
            self.register_buffer(name, values)
        self.depth, level = 0, self.roots
        while len(level := level[~is_leaf[level]]):
            self.depth, level = self.depth + 1, torch.cat([self.left[level], self.right[level]])

    def forward(self, features: Tensor) -> Tensor:
        node = self.roots.expand(features.shape[0], -1)
        for _ in range(self.depth):
            goes_left = features.gather(1, _at(self.feature, node).long()) <= _at(self.threshold, node)
            node = torch.where(goes_left, _at(self.left, node), _at(self.right, node))
        return _at(self.leaves, _at(self.leaf, node)).mean(dim=1)


def _at(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows]`, in the form that ONNX allows with int32 rows. Those halve the file."""
    return table.index_select(0, rows.flatten()).unflatten(0, rows.shape)
