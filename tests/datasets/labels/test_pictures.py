import numpy as np
import pytest
from PIL import Image

from csiray.config.labels import LabelsConfig, PicturesConfig
from csiray.datasets.labels import load_pictures, read_labels
from csiray.errors import InputError


def read_folder(folder, names, **settings):
    for name in names:
        (folder / name).touch()
    return read_labels(str(folder), LabelsConfig(path="", **settings))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("1700000000.25.png", {}),
        ("cam2_1700000000_250000.JPG", {}),
        ("frame_00012_1700000000250.jpeg", {}),
        ("IMG_20231114_221320_250.jpg", {"timezone": "UTC"}),
        ("20231114221320250.jpg", {"timezone": "UTC"}),
        ("2023-11-14T23-13-20.25.png", {"timezone": "Europe/Berlin"}),
        ("14.11.23 22h13m20s25.png", {"date_format": "%d.%m.%y %Hh%Mm%Ss%f", "timezone": "UTC"}),
        ("t0.250.png", {"offset_s": 1_700_000_000}),
        ("250.png", {"offset_s": 1_700_000_000, "time_unit": "ms"}),
    ],
)
def test_the_time_is_in_the_name(tmp_path, name, settings):
    labels = read_folder(tmp_path, [name, "._" + name, "Thumbs.db"], **settings)
    assert labels.kind == "pictures"
    assert labels.time_ns.tolist() == [1_700_000_000_250_000_000]
    assert labels.values.tolist() == [str(tmp_path / name)]


def test_pictures_are_ordered_by_time_not_by_name(tmp_path):
    labels = read_folder(tmp_path, ["10.0.png", "9.5.png", "9.0.png"])
    assert labels.values[labels.at(np.array([9_100_000_000]))].tolist() == [str(tmp_path / "9.0.png")]
    assert labels.span_ns == (9 * 10**9, 10**10)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["notes.txt"], "not a folder with PNG or JPEG"),
        (["frame_0001.png"], "frame_0001.png: its name has no time"),
        (["1700000000_1.png", "1700000000_2.png"], "also the time of another"),
    ],
)
def test_folders_without_usable_times_are_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        read_folder(tmp_path, names)


def test_a_crop_is_scaled_without_stretching(tmp_path):
    pixels = np.full((40, 60, 3), (255, 0, 0), np.uint8)
    pixels[10:30, 20:40] = (0, 200, 0)
    Image.fromarray(pixels).save(path := tmp_path / "a.png")
    expected = np.zeros((1, 4, 8, 3), np.uint8)
    expected[:, :, 2:6] = (0, 200, 0)
    loaded = load_pictures([str(path)], PicturesConfig(size=(4, 8), crop=(20, 10, 40, 30)))
    np.testing.assert_array_equal(loaded, expected, strict=True)
    with pytest.raises(InputError, match="60 wide and 40 high"):
        load_pictures([str(path)], PicturesConfig(crop=(0, 0, 40, 60)))


@pytest.mark.parametrize("pixels", [np.full((4, 4), 100, np.uint8), np.full((4, 4), 100 << 8, np.uint16)])
def test_grey_pictures_become_rgb(tmp_path, pixels):
    Image.fromarray(pixels).save(path := tmp_path / "a.png")
    assert (load_pictures([str(path)], PicturesConfig(size=(2, 2))) == 100).all()


def test_a_damaged_picture_is_named(tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n")
    with pytest.raises(InputError, match=r"a\.png: cannot be read as a picture"):
        load_pictures([str(tmp_path / "a.png")], PicturesConfig())
