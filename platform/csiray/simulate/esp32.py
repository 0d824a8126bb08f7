"""The CSV of ESP32-CSI-Tool in L-LTF-only mode, piped through its script that appends the host's time."""

from collections.abc import Iterable, Mapping

import numpy as np

from csiray import storage
from csiray.simulate.ofdm import Band
from csiray.simulate.radio import Frames, Radio
from csiray.simulate.timeline import MICROSECONDS, microseconds, unix_text

VENDOR = "30aea4"
RADIO = Radio(
    band=Band(carrier_hz=2.437e9, fft_size=64, lowest=1, highest=26),
    transmit_dbm=0,
    noise_floor_dbm=-95,
    distortion_db=-24,
    level=20,
    bits=8,
)

_HEADER = (
    b"type,role,mac,rssi,rate,sig_mode,mcs,bandwidth,smoothing,not_sounding,aggregation,stbc,fec_coding,sgi,"
    b"noise_floor,ampdu_cnt,channel,secondary_channel,local_timestamp,ant,sig_len,rx_state,real_time_set,"
    b"real_timestamp,len,CSI_DATA,timestamp\n"
)
# An HT20 frame on channel 6. As on the device, `len` counts the HT-LTF block although it is not printed.
_ROW = b"CSI_DATA,AP,%b,%d,11,1,7,0,1,1,0,0,0,0,%d,0,6,0,%d,0,110,0,0,%.6g,256,[%b],%b\n"
# Indexed by the value itself, negative ones from the end. NumPy pads each entry with NUL bytes.
_VALUE_TEXT = np.array([b"%d " % value for value in [*range(128), *range(-128, 0)]])
_USB_POLL_S = 0.001
_UPTIME_S = (5, 60)


def write(path: str, senders: Mapping[bytes, Iterable[Frames]], start_unix_s: int, rng: np.random.Generator) -> None:
    """Write one receiver's log of `senders`, by MAC. Their blocks must cover the same stretches of time."""
    uptime_s = rng.uniform(*_UPTIME_S)
    with storage.open_output(path) as file:
        file.write(_HEADER)
        for blocks in zip(*senders.values(), strict=True):
            rows = [
                row
                for mac, frames in zip(senders, blocks, strict=True)
                for row in _rows(mac, frames, uptime_s, start_unix_s)
            ]
            order = np.argsort(np.concatenate([frames.times_s for frames in blocks]), kind="stable")
            file.write(b"".join([rows[index] for index in order.tolist()]))


def _rows(mac: bytes, frames: Frames, uptime_s: float, start_unix_s: int) -> list[bytes]:
    name = mac.hex(":").upper().encode()
    imaginary_first = _VALUE_TEXT.take(frames.iq[:, :, ::-1])
    device_us = microseconds(frames.times_s + uptime_s)
    host_s = np.ceil(frames.times_s / _USB_POLL_S) * _USB_POLL_S
    return [
        _ROW
        % (
            name,
            rssi_dbm,
            RADIO.noise_floor_dbm,
            clock_us % 2**32,
            clock_us / MICROSECONDS,
            values.tobytes().translate(None, b"\0"),
            unix_text(arrival_s, start_unix_s).encode(),
        )
        for rssi_dbm, clock_us, values, arrival_s in zip(
            frames.rssi_dbm.tolist(), device_us.tolist(), imaginary_first, host_s.tolist(), strict=True
        )
    ]
