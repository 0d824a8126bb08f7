import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from tests.captures.writers import MAC, OTHER_MAC, START_US, nexmon_record, noise, pcap_header, sample

from csiray.captures import index_capture
from csiray.captures.inspection import describe, plot, render
from csiray.captures.plotting import bin_frames
from csiray.errors import InputError


@pytest.fixture
def capture(tmp_path):
    """10 Hz for 10 s with an outage from 3 to 6 s, one frame of a passer-by, and a cut end."""
    bins = noise(0, 64)
    records = [nexmon_record(bins, START_US + step * 100_000) for step in [*range(31), *range(60, 101)]]
    records.insert(1, nexmon_record(bins, START_US + 5, mac=OTHER_MAC))
    (path := tmp_path / "room.pcap").write_bytes(pcap_header() + b"".join(records) + records[0][:99])
    return path


def test_describe_and_render(capture):
    description = json.loads(json.dumps(describe(capture), allow_nan=False))
    assert (description["path"], description["format"], description["records"]) == (str(capture), "nexmon", 73)
    assert (description["rejected"], description["stations"]) == ({"truncated": 1}, {MAC: 72, OTHER_MAC: 1})
    assert description["duration_s"] == 10
    details = {"frames": 72, "rate_hz": 7.1, "gaps": 1, "longest_gap_s": 3, "out_of_order": 0, "rssi_dbm": -58}
    assert description["links"][MAC] == details
    text = render(description)
    assert "2023-11-14 22:13:20 UTC" in text
    assert text.splitlines()[-2].split() == [MAC, "72", "7.1", "1", "3.00", "0", "-58"]


def test_a_log_without_frames_has_no_records():
    description = describe(b"rst:0x1 (POWERON_RESET),boot:0x13\n", name="boot.txt")
    assert (description["records"], description["stations"], description["duration_s"]) == (0, {}, 0)
    assert "no CSI was recorded" in render(description)


def test_an_outage_is_blank_in_the_picture(capture):
    binned = bin_frames(index_capture(capture))
    silent = (binned.edges_s[:-1] > 3) & (binned.edges_s[1:] < 6)
    assert binned.counts.sum(axis=1).tolist() == [72, 1]
    np.testing.assert_array_equal(np.isnan(binned.amplitude[0]).all(axis=1), silent)
    np.testing.assert_allclose(np.mean(binned.amplitude[0, ~silent] ** 2, axis=1), 1, rtol=1e-5)


def test_plot_takes_any_mix_of_captures(capture, tmp_path):
    (tmp_path / "log").write_bytes(b"ESP-ROM:esp32s3\n")
    (tmp_path / "intel").write_bytes(sample("wsr").data)
    np.save(tmp_path / "clip.npy", noise(0, 50, 8))
    plot([capture, tmp_path / "log", tmp_path / "intel", tmp_path / "clip.npy"], tmp_path / "new/out.png")
    assert len(Image.open(tmp_path / "new/out.png").getcolors(1 << 24)) > 200
    with pytest.raises(InputError, match="no picture format"):
        plot([capture], tmp_path / "out.docx")


def test_a_second_process_compiles_nothing_and_loads_nothing_heavy(capture):
    describe(capture)
    script = """
import sys
from numba.core.event import install_recorder
from csiray.captures.inspection import describe
with install_recorder("numba:compile") as recorder:
    describe(sys.argv[1])
print(len(recorder.buffer), *{"matplotlib", "pandas", "pydantic", "ray", "torch", "h5py"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, capture], text=True).split() == ["0"]
