from dataclasses import replace

import numpy as np
import pytest

from csiray import captures
from csiray.config.labels import LabelsConfig
from csiray.datasets.labels import read_labels
from csiray.datasets.labels.offset import suggest_offset
from csiray.features.power import normalized_amplitude
from csiray.features.windows import grid_ns, reach_ns, window_means
from csiray.simulate import simulate


def windows(path):
    index = captures.index_capture(str(path))
    frames = captures.read_frames(index, captures.choose_layout(list(index.links.values())), clock="host")
    amplitude = normalized_amplitude(frames.csi)
    at_ns = grid_ns(30, int(frames.time_ns[0]), int(frames.time_ns[-1]))
    stations = np.unique(frames.transmitter)
    features = np.zeros((len(at_ns), len(stations), amplitude.shape[1]), np.float32)
    for position, station in enumerate(stations):
        own = frames.transmitter == station
        features[:, position], _ = window_means(frames.time_ns[own], amplitude[own], at_ns, reach_ns(0.5, "center"))
    return at_ns, features.reshape(len(at_ns), -1)


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    simulate("office", str(folder), seconds=120)

    def positions(offset_s):
        return read_labels(str(folder / "positions.csv"), LabelsConfig(path="", offset_s=offset_s))

    return *windows(folder / "csi.csv"), positions


@pytest.mark.parametrize("shift_s", [-4, -0.5, 1.3, 9])
def test_a_shift_is_undone(office, shift_s):
    time_ns, features, positions = office
    assert suggest_offset(time_ns, features, positions(shift_s)) == pytest.approx(-shift_s, abs=0.11)


def test_a_shift_of_classes_is_undone(office):
    time_ns, features, positions = office
    labels = positions(2)
    zones = np.array(list("abcdef"))[(labels.values[:, 0] * 6).astype(int)]
    labels = replace(labels, kind="classes", names=tuple("abcdef"), values=zones)
    assert suggest_offset(time_ns, features, labels) == pytest.approx(-2, abs=0.11)


def test_nothing_is_suggested_without_clear_evidence(office):
    time_ns, features, positions = office
    shifted, noise = positions(2), np.random.default_rng(0).normal(size=features.shape)
    assert suggest_offset(time_ns, features, positions(0)) is None
    assert suggest_offset(time_ns, features, positions(1000)) is None
    assert suggest_offset(time_ns, noise, shifted) is None
    assert suggest_offset(time_ns, np.zeros_like(features), shifted) is None
    assert suggest_offset(time_ns, features, replace(shifted, values=np.ones_like(shifted.values))) is None
    assert suggest_offset(time_ns[:0], features[:0], shifted) is None


def test_nothing_is_suggested_for_real_synchronised_runs(real_data):
    paths = sorted(real_data.glob("wsr/*/*/csi_rx_*.dat"))[::15]
    assert paths
    for path in paths:
        trajectory = path.with_name(f"rx_trajectory_{path.stem.removeprefix('csi_rx_')}_.csv")
        labels = read_labels(str(trajectory), LabelsConfig(path="", time=0, targets={"x": 2, "y": 3}))
        assert suggest_offset(*windows(path), labels) is None
