import json
from collections import Counter

import csiread
import numpy as np
import pytest
from tests.captures.writers import all_frames

from csiray.captures import read
from csiray.captures.inspection import describe
from csiray.errors import InputError


@pytest.fixture(scope="module")
def captures(real_data):
    return real_data / "captures"


@pytest.mark.parametrize(
    "folder", ["esp32_csi_tool", "esp_csi", "nexmon", "intel5300", "atheros", "feitcsi", "derived"]
)
def test_every_file_gives_what_is_expected(captures, folder):
    listed = json.loads((captures / "expected.json").read_text())
    files = {name: expected for name, expected in listed.items() if name.startswith(f"{folder}/")}
    assert files
    for name, expected in files.items():
        capture, description = read(captures / name), describe(captures / name)
        assert len(capture) == description["records"] == expected["records"], name
        assert capture.stations == description["stations"], name
        assert {mac: count for mac, count in capture.stations.items() if mac} == expected["macs"], name
        skipped = {why: count for why, count in expected["other_lines"].items() if why not in ("header", "code_0xc1")}
        assert capture.rejected == skipped, name
        sizes = {np.prod([*map(int, shape.split("x"))]): count for shape, count in expected["shapes"].items()}
        assert Counter(np.diff(capture.starts).tolist()) == sizes, name
        if len(capture):
            assert np.abs(capture[0]).mean() == pytest.approx(expected["first_record_mean_amplitude"], rel=1e-5), name
        if len(capture) > 2 and capture.format != "feitcsi":
            ends = capture.time_ns if capture.format == "nexmon" else capture.times_ns["device"] // 1000 % 2**32
            assert ends[[0, -1]].tolist() == [expected["first_timestamp"], expected["last_timestamp"]], name


@pytest.mark.parametrize("name", ["iwl5300.csi", "qca9300.csi"])
def test_picoscenes_is_refused_by_name(captures, name):
    with pytest.raises(InputError, match=f"{name}: is a PicoScenes"):
        read(captures / "picoscenes" / name)


@pytest.mark.parametrize(
    ("name", "peer", "settings"),
    [
        ("esp32_csi_tool/headerless.csv", csiread.ESP32, {}),
        ("nexmon/bcm43455c0_80.pcap", csiread.Nexmon, {"chip": "43455c0", "bw": 80}),
        ("nexmon/bcm4339_80_3streams.pcap", csiread.Nexmon, {"chip": "4339", "bw": 80}),
        ("intel5300/sample_0x1_ap.dat", csiread.Intel, {"nrxnum": 3, "ntxnum": 2}),
        ("intel5300/one_stream.dat", csiread.Intel, {"nrxnum": 3, "ntxnum": 1}),
        ("atheros/ath_csi_1.dat", csiread.Atheros, {"nrxnum": 3, "ntxnum": 2, "tones": 56}),
    ],
)
def test_every_value_equals_csiread(captures, name, peer, settings):
    theirs = peer(str(captures / name), if_report=False, **settings)
    theirs.read()
    ours = read(captures / name).csi
    # csiread takes Atheros's antennas in the wrong order, as the next test shows.
    values = theirs.csi.reshape(-1, 56, 2, 3).swapaxes(2, 3) if peer is csiread.Atheros else theirs.csi
    np.testing.assert_array_equal(ours, np.moveaxis(values, 1, -1).reshape(ours.shape))


def test_the_streams_of_one_atheros_receiver_share_its_gain(captures):
    power_db = np.log10((np.abs(read(captures / "atheros/ath_csi_1.dat").csi) ** 2).mean(axis=2))
    np.testing.assert_array_equal(np.corrcoef(power_db.T) > 0.9, np.kron(np.eye(3), np.ones((2, 2))))


@pytest.mark.parametrize(("name", "chip"), [("bcm4358_80_2x2.pcap", "4358"), ("bcm4366c0_80.pcap", "4366c0")])
def test_packed_floats_equal_csiread_up_to_its_scaling_and_rounding(captures, name, chip):
    theirs = csiread.Nexmon(str(captures / "nexmon" / name), chip=chip, bw=80, if_report=False)
    theirs.read()
    ours = read(captures / "nexmon" / name).csi[:, 0]
    scale = 2 ** np.round(np.log2(np.abs(theirs.csi).max(axis=1) / np.abs(ours).max(axis=1)))
    assert np.abs(ours * scale[:, None] - theirs.csi).max() < 2**0.5


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("esp32_csi_tool/mixed_lengths_host_time.csv", (699, 1, 52)),
        ("esp_csi/ht40_384.csv", (167, 1, 52)),
        ("esp_csi/esp_radar_104.csv", (1025, 1, 52)),
        ("esp_csi/c5_ht40_234.csv", (1, 1, 114)),
        ("nexmon/bcm4339_80_3streams.pcap", (200, 3, 208)),
        ("nexmon/bcm4358_80_2x2.pcap", (1, 4, 208)),
        ("intel5300/log.all_csi.6.7.6.dat", (29, 3, 30)),
        ("feitcsi/VHT160_5500.csi", (35, 2, 468)),
        ("feitcsi/HESU20_5500.csi", (28, 2, 234)),
    ],
)
def test_default_layouts_hold_no_null_bin(captures, name, shape):
    csi = all_frames(captures / name).csi
    assert csi.shape == shape
    assert np.abs(csi).mean(axis=0).min() > 0


@pytest.mark.parametrize(
    "name",
    [
        "esp32_csi_tool/passive_ht20.csv",
        "esp32_csi_tool/short_row.csv",
        "esp_csi/esp_radar_104.csv",
        "nexmon/bcm43455c0_20_multimac.pcap",
    ],
)
def test_no_spike_or_hole_is_left_beside_dc(captures, name):
    amplitude = np.abs(all_frames(captures / name).csi[:, 0])
    assert 0.7 < amplitude[:, 26].mean() / amplitude[:, 27].mean() < 1.4
    assert amplitude[:, 26].max() < 1.5 * amplitude[:, 27].max()


def test_stale_frames_of_a_real_driver_are_no_reboot(captures):
    description = describe(captures / "intel5300/one_stream.dat")
    assert (description["reboots"], description["links"][""]["out_of_order"]) == (0, 1)


def test_wsr_records_give_three_stations_and_a_wall_clock(real_data):
    paths = sorted(real_data.glob("wsr/*/*/csi_rx_*.dat"))
    assert len(paths) > 40
    for path in paths:
        description = describe(path)
        assert description["clocks"] == ["host", "device"], path
        assert len(description["stations"]) == 3, path
        assert description["layout"] == {"antennas": 3, "subcarriers": 30}, path
        assert set(description["rejected"]) <= {"truncated"}, path
        assert 5 < description["duration_s"] < 30, path
