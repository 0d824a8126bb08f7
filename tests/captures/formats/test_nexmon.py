import numpy as np
import pytest
from tests.captures.writers import (
    CHIP_IDS,
    OTHER_MAC,
    START_US,
    all_frames,
    nexmon_payload,
    nexmon_record,
    noise,
    pcap_header,
    pcap_record,
    pcapng_header,
    pcapng_record,
    udp_packet,
)

from csiray.captures import Layout, Options, blocks, choose_layout, index_capture, read, read_frames
from csiray.errors import InputError

BINS = noise(0, 64)
PACKET = udp_packet(nexmon_payload(BINS))


@pytest.mark.parametrize("chip", CHIP_IDS)
@pytest.mark.parametrize(("size", "centres"), [(64, [0]), (128, [-32, 32]), (256, [-96, -32, 32, 96])])
@pytest.mark.parametrize("frame_control", [None, 0x88])
def test_chips_widths_and_headers(chip, size, centres, frame_control):
    peak, exponent = {"bcm4358": (255, -16), "bcm4366c0": (2047, 31)}.get(chip, (32767, 0))
    bins = noise(1, size, peak=peak)
    data = pcap_header() + nexmon_record(bins, chip=chip, exponent=exponent, frame_control=frame_control)
    frames = all_frames(data)
    subcarriers = [centre + k for centre in centres for k in range(-26, 27) if k]
    np.testing.assert_array_equal(frames.csi[0, 0], bins[subcarriers] * 2.0**exponent)
    np.testing.assert_array_equal(frames.rssi, [np.nan if frame_control is None else -58])


@pytest.mark.parametrize("order", "<>")
def test_containers(order):
    time = START_US + 123_456
    files = [
        pcap_header(order) + pcap_record(PACKET, time, order),
        pcap_header(order, nanoseconds=True) + pcap_record(PACKET, time, order, nanoseconds=True),
        pcapng_header(order) + pcapng_record(PACKET, time, order),
        pcapng_header(order, (3, 9)) + pcapng_record(PACKET, time * 1000, order, interface=1),
    ]
    for data in (*files, files[0] + files[1], files[3] + files[2]):
        capture = read(data)
        assert (set(capture.time_ns.tolist()), capture.rejected) == ({time * 1000}, {})
        np.testing.assert_array_equal(capture[-1][0], BINS)


def test_link_headers_trailers_and_foreign_packets():
    packets = [udp_packet(nexmon_payload(BINS), link=b"\1" * size) for size in (0, 4, 16, 18, 20)]
    packets += [udp_packet(b"some other traffic" * 9, port=53), udp_packet(nexmon_payload(BINS), trailer=bytes(4))]
    capture = read(pcap_header() + b"".join(map(pcap_record, packets)))
    np.testing.assert_array_equal(capture.csi[:, 0], [BINS] * 6)
    assert capture.rejected == {"not_csi": 1}


@pytest.mark.parametrize("block", [400, 1000, 1 << 20])
def test_packets_of_a_frame_are_joined_across_blocks_and_ranges(block, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block)
    csi, data = noise(2, 20, 2, 2, 64), pcap_header()
    for frame in range(20):
        for packet, (core, stream) in enumerate([(0, 0), (1, 0), (0, 1), (1, 1)]):
            if (frame, packet) != (7, 2):
                time = START_US + 20_000 * frame + 4000 * packet
                data += nexmon_record(csi[frame, core, stream], time, core=core, stream=stream)
    index = index_capture(data)
    layout, inside_frame_3 = choose_layout(index.links.values()), (START_US + 65_000) * 1000
    early = read_frames(index, layout, clock="host", stop_ns=inside_frame_3)
    late = read_frames(index, layout, clock="host", start_ns=inside_frame_3)
    expected = csi.reshape(20, 4, 64)[:, :, layout.subcarriers]
    np.testing.assert_array_equal(early.csi, expected[:4])
    np.testing.assert_array_equal(late.csi, np.delete(expected, 7, axis=0)[4:])
    assert (index.records, early.dropped, late.dropped) == (79, {}, {"other_layout": 1})


def test_a_new_sequence_or_transmitter_starts_a_frame():
    fields = [{}, {"core": 1}, {"core": 2, "sequence": 1}, {"core": 3, "sequence": 1, "mac": OTHER_MAC}]
    assert read(pcap_header() + b"".join(nexmon_record(BINS, **each) for each in fields)).frame.tolist() == [0, 0, 1, 2]


def test_overwritten_bins_cannot_be_had():
    data = pcap_header() + nexmon_record(BINS, frame_control=None) + nexmon_record(BINS)
    frames = read_frames(index_capture(data), Layout((27, 28), ((0, 0),)), clock="host")
    assert (len(frames), frames.dropped) == (1, {"other_layout": 1})
    repeated_dc = np.concatenate([[4000, 4000], BINS[2:]])
    assert all_frames(pcap_header() + nexmon_record(repeated_dc)).csi[0, 0, 26] == BINS[2]


def test_frame_types_are_filtered_where_the_header_tells():
    data = pcap_header() + b"".join(nexmon_record(BINS, frame_control=byte) for byte in (0x80, 0x94, 0x88, None))
    index = index_capture(data, Options(frame_types=["data"]))
    assert (index.records, index.rejected) == (2, {"frame_type": 2})
    assert len(all_frames(data, Options(frame_types=("management", "control")))) == 3


def test_an_unknown_chip_is_refused_until_named():
    payload = nexmon_payload(BINS, chip="bcm4366c0")
    data = pcap_header() + pcap_record(udp_packet(payload[:16] + b"\x34\x12" + payload[18:]))
    with pytest.raises(InputError, match=r"unknown id 0x1234.*`chip`"):
        read(data)
    np.testing.assert_array_equal(read(data, chip="4366C0")[0][0], BINS)
    with pytest.raises(InputError, match="chip 'bcm1' is unknown"):
        read(data, chip="bcm1")


@pytest.mark.parametrize(
    ("packet", "named"),
    [
        (udp_packet(nexmon_payload(BINS, extra=bytes(26))), "modified firmware"),
        (PACKET[:96], "tcpdump -s 0"),
        (udp_packet(b"some other traffic", port=53), "without Nexmon CSI"),
    ],
    ids=range(3),
)
def test_unknown_variants_are_refused_by_name(packet, named):
    with pytest.raises(InputError, match=named):
        read(pcap_header() + pcap_record(packet) * 3)


def test_a_firmware_that_leaves_the_frame_control_empty_is_not_filtered():
    data = pcap_header() + nexmon_record(noise(0, 64), chip="bcm4366c0", frame_control=0)
    assert len(read(data, frame_types=["data"])) == 1
