"""Pictures as labels: a folder of files that are named by their time."""

import io
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from csiray import storage
from csiray.config.labels import LabelsConfig, PicturesConfig
from csiray.datasets.labels.rows import distinct_instants
from csiray.datasets.labels.table import Cells
from csiray.datasets.labels.timeline import Labels, nearest_stretches
from csiray.datasets.labels.times import read_times
from csiray.datasets.recordings import is_hidden
from csiray.errors import InputError
from csiray.features.windows import to_ns

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
_UNIX = re.compile(r"(?<![\d.])(\d{10}(?:\d{3}){0,3})(?!\d)(?:[.,](\d+)|[_-]((?:\d{3}){1,3})(?!\d))?")
_DATE = re.compile(
    r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[T_ -]| at )?(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)"
    r"(?:[.,](\d+)|[_-]?((?:\d{3}){1,3})(?!\d))?(Z|\+\d\d:?\d\d| [AP]M)?"
)
_NUMBER = re.compile(r"\d+(\.\d+)?")


def read_picture_labels(folder: str, config: LabelsConfig) -> Labels:
    files = storage.walk(folder) if not storage.info(folder).is_file else {}
    names = sorted(name for name in files if name.lower().endswith(PICTURE_SUFFIXES) and not is_hidden(name))
    if not names:
        raise InputError(f"{folder}: is not a folder with PNG or JPEG pictures. Check data.labels.path.")
    cells = Cells(folder, "", [_stamp(folder, name, config) for name in names], None)
    time_ns = np.array(read_times(cells, config, ".", sampled=True), np.int64) + to_ns(config.offset_s)
    rows = distinct_instants(cells, np.argsort(time_ns, kind="stable"), time_ns, np.arange(len(names))[:, None])
    time_ns, paths = time_ns[rows], np.array([storage.join(folder, names[row]) for row in rows])
    stretches = nearest_stretches(time_ns, None if config.max_gap_s is None else to_ns(config.max_gap_s))
    return Labels("pictures", (), paths, time_ns, *stretches, (int(time_ns[0]), int(time_ns[-1])))


def load_pictures(paths: Sequence[str] | np.ndarray, config: PicturesConfig) -> np.ndarray:
    """uint8 (pictures, height, width, 3). Each is cropped, scaled to fit and centred on black."""
    from PIL import Image, ImageOps

    height, width = config.size
    pixels = np.empty((len(paths), height, width, 3), np.uint8)
    for row, path in enumerate(paths):
        data = storage.read_bytes(str(path))
        try:
            picture = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
            if picture.mode.startswith("I;16"):
                # Pillow would clip 16-bit values, such as those of a depth camera, at 255.
                picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
            picture = picture.convert("RGB")
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"{path}: cannot be read as a picture ({error}). Remove or replace it.") from None
        if config.crop:
            if config.crop[2] > picture.width or config.crop[3] > picture.height:
                raise InputError(
                    f"{path}: is {picture.width} wide and {picture.height} high, and the crop "
                    f"{list(config.crop)} reaches outside it. Change data.labels.pictures.crop."
                )
            picture = picture.crop(config.crop)
        pixels[row] = np.asarray(ImageOps.pad(picture, (width, height), Image.Resampling.BILINEAR))
    return pixels


def _stamp(folder: str, name: str, config: LabelsConfig) -> str:
    """The time in a file's name, spelled as it would be in a table."""
    stem = PurePosixPath(name).stem
    if config.date_format:
        return stem
    if match := _UNIX.search(stem):
        return f"{match[1]}.{match[2] or match[3] or 0}"
    if match := _DATE.search(stem):
        fraction = match[7] or match[8] or 0
        return "{}-{}-{}T{}:{}:{}".format(*match.groups()) + f".{fraction}{match[9] or ''}"
    numbers = [match[0] for match in _NUMBER.finditer(stem)]
    # A whole number is more often a frame's number than a time.
    if numbers and ("." in numbers[-1] or config.time_unit):
        return numbers[-1]
    raise InputError(
        f"{storage.join(folder, name)}: its name has no time. Name pictures like 1700000000.033.png, "
        "or set data.labels.time_unit or date_format."
    )
