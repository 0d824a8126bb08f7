from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold

from csiray.config.data import SplitConfig
from csiray.datasets.recordings import Recording
from csiray.datasets.splits import SPLITS, resolve_split, split_by_field, split_shuffled, split_stretches
from csiray.errors import InputError


def recordings(*fields):
    return [Recording(str(own), own, (), None) for own in fields]


@given(st.integers(3, 30), st.tuples(*[st.floats(0.01, 50)] * 3))
def test_rounding_never_leaves_a_split_empty(count, ratios):
    dealt = split_by_field(SplitConfig(by="run", ratios=ratios), recordings(*({"run": str(n)} for n in range(count))))
    names = [splits[0] for splits in dealt]
    assert set(names) == set(SPLITS)
    assert names == sorted(names, key=SPLITS.index)


def test_each_place_is_split_by_itself_in_natural_order():
    found = recordings(*({"place": place, "run": f"r{run}"} for place in "ab" for run in (10, 9, 8, 2, 1)))
    dealt = split_by_field(SplitConfig(by="run", within="place", ratios=(3, 1, 1)), found)
    assert [splits[0] for splits in dealt] == ["test", "validation", "train", "train", "train"] * 2


@given(st.integers(4, 20), st.integers(2, 4))
def test_folds_test_each_subject_once_and_group_validation_too(subjects, folds):
    found = recordings(*({"subject": str(n % subjects), "trial": str(n)} for n in range(2 * subjects)))
    dealt = np.array(split_by_field(SplitConfig(by="subject", folds=folds), found))
    assert ((dealt == "test").sum(axis=1) == 1).all()
    assert (dealt[:subjects] == dealt[subjects:]).all()
    assert all(set(fold) == set(SPLITS) for fold in dealt.T)


def test_shuffled_folds_are_the_papers():
    classes = np.arange(90) % 3
    dealt = np.array(split_shuffled(SplitConfig(by="shuffle", folds=5), classes))
    for fold, (_, test) in enumerate(StratifiedKFold(5, shuffle=True, random_state=42).split(classes, classes)):
        assert np.flatnonzero(dealt[:, fold] == "test").tolist() == test.tolist()
        assert Counter(classes[dealt[:, fold] == "validation"]) == {0: 2, 1: 2, 2: 2}


def test_time_is_cut_at_the_ratios():
    (stretches,) = split_stretches(SplitConfig(by="time"), recordings({}), [(10**18, 10**18 + 1000)])
    assert [(own.stop_ns - own.start_ns, *own.splits) for own in stretches] == list(
        zip((700, 150, 150), SPLITS, strict=True)
    )


def test_subjects_are_the_default_wherever_they_are_known():
    known = recordings(*({"subject": str(n)} for n in range(4)))
    assert resolve_split(SplitConfig(), known, trials=True) == SplitConfig(by="subject", folds=4)
    assert resolve_split(SplitConfig(), recordings({}), trials=True) == SplitConfig(by="shuffle", folds=5)
    assert resolve_split(SplitConfig(), recordings({}), trials=False).by == "time"


@pytest.mark.parametrize(("by", "message"), [("rn", "Did you mean 'run'"), ("run", "2 values of 'run'")])
def test_a_split_that_cannot_be_made_says_why(by, message):
    with pytest.raises(InputError, match=message):
        split_by_field(SplitConfig(by=by), recordings({"run": "1"}, {"run": "2"}))
