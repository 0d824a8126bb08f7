import numpy as np

from csiray.simulate import esp32, nexmon
from csiray.simulate.radio import Frames

START_S = 1_700_000_000
MAC, OTHER_MAC = bytes.fromhex("30aea4010a00"), bytes.fromhex("30aea402ffee")


def frames(radio, times_s, rng):
    """Frames whose values cover the chip's whole range."""
    count, limit = len(times_s), 2 ** (radio.bits - 1)
    iq = rng.integers(-limit, limit, (count, radio.band.fft_size, 2), dtype=np.int16)
    return Frames(times_s, 3 * np.arange(count), rng.integers(-90, -20, count, dtype=np.int8), iq)


def blocks(whole, cuts):
    return [Frames(*block) for block in zip(*(np.split(field, cuts) for field in whole), strict=True)]


def test_csiread_decodes_merged_esp32_senders_to_the_simulated_values(tmp_path, read_esp32):
    rng = np.random.default_rng(0)
    sent = {mac: frames(esp32.RADIO, np.sort(rng.uniform(-1, 3, 60)), rng) for mac in (MAC, OTHER_MAC)}
    senders = {mac: blocks(whole, whole.times_s.searchsorted([1, 1, 2])) for mac, whole in sent.items()}
    esp32.write(str(tmp_path / "csi.csv"), senders, START_S, rng)

    capture, host_s = read_esp32(tmp_path / "csi.csv")
    assert (np.diff(host_s) >= 0).all()
    for mac, whole in sent.items():
        own = np.array(capture.mac) == mac.hex(":").upper()
        np.testing.assert_array_equal(capture.csi[own], whole.iq @ [1, 1j])
        np.testing.assert_array_equal(capture.rssi[own], whole.rssi_dbm)
        np.testing.assert_allclose(host_s[own] - START_S, whole.times_s + 0.0005, atol=0.000501)
        np.testing.assert_allclose(np.diff(capture.local_timestamp[own]), np.diff(whole.times_s) * 1e6, atol=1)


def test_the_esp32_clock_wraps_at_32_bits(tmp_path, read_esp32):
    rng = np.random.default_rng(0)
    esp32.write(str(tmp_path / "csi.csv"), {MAC: [frames(esp32.RADIO, np.array([4000.0, 4400]), rng)]}, 0, rng)
    capture, _ = read_esp32(tmp_path / "csi.csv")
    assert np.diff(capture.local_timestamp) == 400_000_000 - 2**32


def test_csiread_decodes_nexmon_packets_to_the_simulated_values(tmp_path, read_nexmon):
    rng = np.random.default_rng(0)
    whole = frames(nexmon.RADIO, np.arange(-50, 1950) / 500, rng)
    whole.iq[:, ~nexmon.RADIO.band.occupied] = 0
    path = tmp_path / "station.pcap"
    nexmon.write(str(path), MAC, blocks(whole, [700, 700, 701]), START_S, rng)

    capture, host_s = read_nexmon(path)
    intact, null = np.r_[3:123, 134:255], np.r_[0, 1, 123:134, 255]
    np.testing.assert_array_equal(capture.csi[:, intact], (whole.iq @ [1, 1j])[:, intact])
    assert abs(capture.csi[:, null]).mean() > 5 * nexmon.RADIO.level
    np.testing.assert_allclose(host_s - START_S, whole.times_s, atol=1e-6)
    np.testing.assert_array_equal(capture.rssi, whole.rssi_dbm)
    np.testing.assert_array_equal(capture.seq >> 4, whole.numbers % 4096)
    assert {bytes(address.tolist()) for address in capture.src_addr} == {MAC}
    assert (set(capture.chan_spec), set(capture.chip_version)) == ({0xE02A}, {0x0065})
    assert set(capture.caplen) == {1084, 1088}
    assert path.stat().st_size == 24 + (16 + capture.caplen).sum()
