import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestRegressor

from csiray.config.params import HeadParams
from csiray.methods.forest import Forest


@pytest.mark.parametrize("columns", [1, 3])
def test_the_arrays_predict_what_scikit_learn_does(columns):
    random = np.random.default_rng(0)
    features = random.normal(size=(400, 9)).astype(np.float32)
    values = features[:300, :columns] * 2.0 + random.normal(size=(300, columns))
    forest = Forest()
    forest.fit(torch.from_numpy(features[:300]), torch.from_numpy(values), HeadParams(trees=7), seed=3)
    center = torch.from_numpy(values).mean(dim=0).numpy()
    oracle = RandomForestRegressor(7, max_features="sqrt", random_state=3).fit(
        features[:300], (values - center).squeeze()
    )
    restored = Forest()
    restored.load_state_dict(forest.state_dict())
    expected = oracle.predict(features).reshape(400, columns) + center
    np.testing.assert_allclose(restored(torch.from_numpy(features)), expected, atol=1e-12)
