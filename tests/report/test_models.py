"""What the report measures on a model itself."""

import numpy as np
import pytest
from sklearn.decomposition import PCA

from csiray.datasets.specs import InputSpec
from csiray.models import WiCSNet
from csiray.models.clip_input import StackedStations
from csiray.report.anatomy import dissect
from csiray.report.sections.embeddings import project


def test_layers_and_multiply_adds_are_those_of_the_wicsnet_paper():
    anatomy = dissect(StackedStations(WiCSNet(3, 12)).eval(), InputSpec(stations=("a",), shape=(3, 197, 60)))
    assert [(layer.shape, layer.stride, layer.parameters) for layer in anatomy.layers] == [
        ((3, 197, 60), (), 0),
        ((64, 197, 30), (1, 2), 9536),
        ((64, 99, 15), (2, 2), 0),
        ((64, 99, 15), (1, 1), 147_968),
        ((128, 99, 8), (1, 2), 525_568),
        ((128, 99, 8), (), 0),
        ((256, 50, 4), (2, 2), 2_099_712),
        ((256, 50, 4), (), 71_172),
        ((512, 25, 2), (2, 2), 8_393_728),
        ((512, 1, 1), (), 0),
        ((12,), (), 6156),
    ]
    assert anatomy.parameters == 11_253_840
    # The paper's counter also takes in normalisation, and treats the scan in its own way.
    assert anatomy.multiply_adds == pytest.approx(1.564e9, rel=0.01)


@pytest.mark.parametrize("features", [5, 300])
def test_components_are_fitted_on_the_training_samples(features):
    random = np.random.default_rng(0)
    training = random.standard_normal((40, features)) * np.geomspace(5, 0.1, features)
    test = 3 + random.standard_normal((10, features))
    points, share = project(training, test)
    reference = PCA(2, svd_solver="full").fit(training)
    np.testing.assert_allclose(np.abs(points), np.abs(reference.transform(test)), atol=1e-8)
    assert share == pytest.approx(reference.explained_variance_ratio_.sum())


def test_a_collapsed_embedding_has_no_variance_to_show():
    points, share = project(np.ones((5, 3)), np.ones((2, 3)))
    assert (points.tolist(), share) == ([[0, 0], [0, 0]], 0)
