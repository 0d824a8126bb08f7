import csiread
import numpy as np
import pytest


@pytest.fixture
def read_esp32(tmp_path):
    """Decode with csiread, which knows neither the header nor the host's column. Gives it and host times."""

    def read(path):
        rows = [line.rpartition(",") for line in path.read_text().splitlines()[1:]]
        bare = tmp_path / "as_the_device_printed.csv"
        bare.write_text("".join(f"{row}\n" for row, _, _ in rows))
        capture = csiread.ESP32(str(bare), if_report=False)
        capture.read()
        return capture, np.array([float(host_s) for _, _, host_s in rows])

    return read


@pytest.fixture
def read_nexmon():
    """Decode with csiread. Gives it and host times."""

    def read(path):
        capture = csiread.NexmonPull46(str(path), "43455c0", 80, if_report=False)
        capture.read()
        return capture, capture.sec + capture.usec * 1e-6

    return read
