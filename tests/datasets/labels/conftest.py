import pytest

from csiray.config.labels import LabelsConfig
from csiray.datasets.labels import read_labels


@pytest.fixture
def read(tmp_path):
    """Labels from the text or bytes of a table."""

    def read(content, **settings):
        path = tmp_path / "labels.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labels(str(path), LabelsConfig(path=path.name, **settings))

    return read
