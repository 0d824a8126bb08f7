"""A random forest that scikit-learn grows, kept as flat arrays, which need no pickle and predict quickly."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

from csiray.config.params import HeadParams


class Forest(nn.Module):
    """Regression on any number of columns. On one-hot classes that is Gini splitting, and gives probabilities."""

    roots: Tensor
    nodes: Tensor
    """int32 (nodes, 3): feature, right child, and the bits of a float32 threshold. The left child is the next node.
    A leaf has the feature -1, and its row of `leaves` in place of a child."""
    leaves: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("roots", "nodes", "leaves"):
            self.register_buffer(name, torch.empty(0))
        self.register_load_state_dict_pre_hook(_take_shapes)

    def fit(self, features: Tensor, values: Tensor, params: HeadParams, seed: int) -> None:
        from sklearn.ensemble import RandomForestRegressor

        # Trees compare sums of squares, which lose their precision far from zero.
        center = values.double().mean(dim=0)
        grown = RandomForestRegressor(
            params.trees,
            max_features=params.feature_share or "sqrt",
            min_samples_leaf=params.leaf_size,
            random_state=seed % 2**32,
            n_jobs=torch.get_num_threads(),
        ).fit(features.numpy(), (values - center).squeeze(1).numpy())
        trees = [estimator.tree_ for estimator in grown.estimators_]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        right = np.concatenate([tree.children_right + root for tree, root in zip(trees, roots, strict=True)])
        feature = np.concatenate([tree.feature for tree in trees]).clip(min=-1)
        right[feature < 0] = np.arange((feature < 0).sum())
        threshold = _float32_below(np.concatenate([tree.threshold for tree in trees]))
        self.roots = torch.from_numpy(roots)
        self.nodes = torch.from_numpy(np.stack([feature, right, threshold.view(np.int32)], axis=1).astype(np.int32))
        self.leaves = torch.from_numpy(np.concatenate([tree.value[tree.feature < 0, :, 0] for tree in trees])) + center

    def forward(self, features: Tensor) -> Tensor:
        arrays = (part.numpy(force=True) for part in (features.contiguous(), self.roots, self.nodes, self.leaves))
        return torch.from_numpy(_predict(*arrays)).to(features.device)


def _take_shapes(forest: Forest, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name, _buffer in list(forest.named_buffers()):
        setattr(forest, name, torch.empty_like(state[prefix + name]))


def _float32_below(thresholds: np.ndarray) -> np.ndarray:
    """The largest float32 at or below each threshold, which sends every float32 feature the same way."""
    rounded = thresholds.astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)


@numba.njit(cache=True, nogil=True)
def _predict(features: np.ndarray, roots: np.ndarray, nodes: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    thresholds = nodes.view(np.float32)
    total = np.zeros((len(features), leaves.shape[1]))
    for root in roots:
        for sample in range(len(features)):
            node = root
            while nodes[node, 0] >= 0:
                node = node + 1 if features[sample, nodes[node, 0]] <= thresholds[node, 2] else nodes[node, 1]
            for column in range(leaves.shape[1]):
                total[sample, column] += leaves[nodes[node, 1], column]
    return total / len(roots)
