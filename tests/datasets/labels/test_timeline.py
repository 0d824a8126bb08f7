import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csiray.datasets.labels import Labels, unify_classes
from csiray.datasets.labels.timeline import nearest_stretches
from csiray.errors import InputError


def classes_at(labels, *seconds):
    rows = labels.at(np.rint(np.array(seconds) * 1e9).astype(np.int64))
    return [labels.values[row] if row >= 0 else None for row in rows]


@given(st.sets(st.integers(0, 60), min_size=1), st.integers(0, 12))
def test_lookup_is_the_nearest_row_within_the_gap(times, max_gap):
    time_ns, instants = np.array(sorted(times)), np.arange(-15, 75)
    labels = Labels("regression", (), time_ns, time_ns, *nearest_stretches(time_ns, max_gap), (0, 0))
    distances = np.abs(instants[:, None] - time_ns)
    expected = np.where(distances.min(axis=1) <= max_gap, distances.argmin(axis=1), -1)
    assert labels.at(instants).tolist() == expected.tolist()


def test_a_gap_is_bridged_only_on_request(read):
    text = "time,label\n" + "".join(f"{time},sit\n" for time in (0, 0.1, 6, 6.1, 6.3, 6.4, 6.5))
    assert classes_at(read(text), 0.04, 1, 3, 6.2, 7.5) == ["sit", None, None, "sit", None]
    assert classes_at(read(text, max_gap_s=1), 1, 3, 7.5) == ["sit", None, "sit"]


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("start,end,label\n1,2,sit\n2,4,walk\n9,10,sit\n", {}),
        ("Activity;Start Time (ms);End Time (ms)\nsit;9000;10000\nsit;1000;2000\nwalk;2000;4000\n", {}),
        ("onset,duration,class\n1,1,sit\n2,2,walk\n9,1,sit\n", {}),
        ("from,to,label\n1,2,sit\n2,3.5,walk\n2.5,3,walk\n3,4,walk\n4,9,\n9,10,sit\n", {}),
        ("1,2,sit\n2,4,walk\n9,10,sit\n", {"time": 0, "end": 1, "classes": 2}),
        ("time,label\n1,sit\n2,walk\n4,\n9,sit\n10,end\n", {"rows": "changes"}),
        ("time,label\n1,sit\n2,walk\n4,-\n9,sit\n", {"rows": "changes", "max_gap_s": 1}),
    ],
)
def test_an_interval_holds_its_start_and_not_its_end(read, text, settings):
    labels = pickle.loads(pickle.dumps(read(text, **settings)))
    assert labels.names == ("sit", "walk")
    assert labels.span_ns == (10**9, 10**10 - 1)
    expected = [None, "sit", "sit", "walk", "walk", None, None, "sit", None]
    assert classes_at(labels, 0.99, 1, 1.99, 2, 3.99, 4, 8.9, 9.5, 10) == expected


@pytest.mark.parametrize(
    "text", ["0,sit\n5,walk\n10,sit\n15,run\n", "0,sit\n3,sit\n20,sit\n24,walk\n60,walk\n", "0,sit\n"]
)
def test_a_table_of_changes_is_not_taken_for_samples(read, text):
    with pytest.raises(InputError, match=r"data\.labels\.rows"):
        read("time,label\n" + text)
    assert classes_at(read("time,label\n" + text, rows="samples"), 0) == ["sit"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,5,sit\n4,6,walk\n", "line 3: '4' is inside the interval of line 2"),
        ("0,5,sit\n7,6,walk\n", "line 3: '6' ends an interval before its start"),
        ("0,5,sit\n5,6,sit\n7,,walk\n", "line 4: '' is no time"),
        ("NaN,5,sit\n7,8,walk\n8,9,sit\n", "line 2: 'NaN' is no time"),
    ],
)
def test_faulty_intervals_are_refused(read, rows, message):
    with pytest.raises(InputError, match=message):
        read("start,end,label\n" + rows)


def test_classes_are_one_whatever_their_case_and_spacing(read):
    first = read("start,end,label\n0,1,Walk\n1,2,I10\n2,3,sit  down\n")
    second = read('start,end,label\n0,1,"walk "\n1,2,I2\n2,3,sit down\n3,4,None\n')
    classes = unify_classes([first, second])
    assert classes == ("I2", "I10", "None", "sit down", "walk")
    assert first.numbers(classes).tolist() == [4, 1, 3]
    assert second.numbers(classes).tolist() == [4, 0, 3, 2]
    with pytest.raises(InputError, match="'i10' is not one of"):
        first.numbers(second.names)


def test_whole_numbers_under_a_class_heading_are_classes(read):
    labels = read("time,label\n0,1.0\n0.1,1\n0.2,1\n0.3,2.0\n0.4,2\n")
    assert (labels.kind, labels.names) == ("classes", ("1", "2"))
    assert read("time,label\n0,1.5\n0.1,1\n").kind == "regression"
