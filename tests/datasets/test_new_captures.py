import pytest

from csiray.datasets.new_captures import taken_together


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("mon:a tue:a tue:b mon:b wed:b", [[0, 3], [1, 2], [4]]),
        (":a :b :a :b", [[0, 1], [2, 3]]),
        (":a :a :b :b", [[0, 2], [1, 3]]),
        (":b :b :a", [[0], [1, 2]]),
        (":a :b :a", [[0, 1], [2]]),
        (": : :", [[0], [1], [2]]),
    ],
)
def test_files_go_together_by_name_or_else_by_order(files, expected):
    assert taken_together([tuple(file.split(":")) for file in files.split()]) == expected
