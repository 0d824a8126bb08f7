"""Predicted pictures as files."""

import io

import numpy as np
from PIL import Image


def png_bytes(picture: np.ndarray) -> bytes:
    """From (height, width, 3) in [0, 1]."""
    buffer = io.BytesIO()
    Image.fromarray(np.rint(picture * 255).astype(np.uint8)).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
