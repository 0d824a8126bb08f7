"""A reader, for a made-up binary format. Name it in `data.format` as `my_radio:READER`."""

import numpy as np

from csiray.captures import Reader, Scan, Shape, new_records, plans, values

# Unix microseconds, the transmitter's MAC, and 64 bins in FFT order, each as its real and imaginary part.
ROW = np.dtype([("time_us", "<u8"), ("mac", "<u8"), ("pairs", "<i2", (64, 2))])
SHAPE = Shape(values.int16, bins=64, bin_of=plans.fft_order(plans.LEGACY[20], 64))


def scan(data, final, state, options):
    """Find the whole records in a stretch of bytes. What is not `consumed` begins the next stretch."""
    rows = np.frombuffer(data, ROW, len(data) // ROW.itemsize)
    records = new_records(len(rows))
    records["offset"] = np.arange(len(rows)) * ROW.itemsize + ROW.fields["pairs"][1]
    records["host"] = rows["time_us"] * 1000
    records["transmitter"] = rows["mac"]
    rejected = {"truncated": int(final and rows.nbytes < len(data))}
    return Scan(records, {0: SHAPE}, data, consumed=rows.nbytes, rejected=rejected)


READER = Reader("my_radio", recognise=lambda head: False, scan=scan)
