"""Samples that do not fit in memory."""

import mmap
import os
import tracemalloc
from functools import partial

import numpy as np
import pytest
import torch
from tests.local import run_locally, tiny_config

from csiray.datasets import paging, planning
from csiray.datasets.store import Dataset
from csiray.models.scaler import Scaler
from csiray.runs.fits import load_samples


@pytest.mark.parametrize(("scene", "method"), [("office", "fusion"), ("factory", "crossl_sma")])
def test_paged_samples_train_the_same_model(scene, method, tmp_path, monkeypatch):
    config = tiny_config(scene, methods=[method], label_ratios=[0.5], evaluation={"max_subsets": 1})
    overrides = ["params.train.epochs=1", "params.pretrain.epochs=1"]
    held = run_locally(config, tmp_path, overrides)
    results, (cell,) = held.results, held.manifest.cells
    weights = held.record(cell.folder)["weights"]
    for manifest in tmp_path.glob("work/*/*/manifest.json"):
        manifest.unlink()
    load_samples.cache_clear()
    monkeypatch.setattr(paging, "LARGEST_IN_MEMORY", 0)
    paged = run_locally(config, tmp_path, overrides)
    assert paged.record(cell.folder)["weights"] == weights
    assert paged.results == results


def test_selecting_and_joining_large_arrays_copies_nothing_into_memory(monkeypatch):
    monkeypatch.setattr(paging, "LARGEST_IN_MEMORY", 1 << 20)
    values = np.random.default_rng(0).random((4000, 1000), np.float32)
    rows = np.random.default_rng(0).permutation(4000)
    tracemalloc.start()
    joined = paging.concatenate([paging.take(values, rows), paging.take(values, rows < 2000)])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < values.nbytes / 20
    assert np.array_equal(joined, np.concatenate([values[rows], values[rows < 2000]]))


def test_a_batch_asks_for_the_pages_of_its_rows_and_no_others(monkeypatch):
    def advise(start, size, advice):
        assert real(start, size, advice) == 0
        asked.update(range(start // mmap.PAGESIZE, (start + size - 1) // mmap.PAGESIZE + 1))

    real, asked, rows = paging._madvise, set(), np.array([99, 0, 41])
    monkeypatch.setattr(paging, "LARGEST_IN_MEMORY", 0)
    monkeypatch.setattr(paging, "_madvise", advise)
    values = paging.allocate((100, 9, 234), np.float32)
    paging.prefetch(values, rows)
    offsets = np.arange(values.nbytes).reshape(100, -1)[rows]
    assert asked == set(np.unique((values.ctypes.data + offsets) // mmap.PAGESIZE).tolist())


def test_a_chart_of_a_large_split_reads_only_its_first_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "plan_windows", partial(planning.plan_windows, shard_bytes=1 << 20))
    run_locally(tiny_config("office", methods=["constant"]), tmp_path, stage="prepare")
    dataset = Dataset(*tmp_path.glob("datasets/*"))
    everything = dataset.load(None, whole=False)
    assert len(everything) == len(dataset.load(None))
    monkeypatch.setattr(paging, "LARGEST_IN_MEMORY", 0)
    first = dataset.load(None, whole=False)
    assert 0 < len(first) < len(everything)
    assert np.array_equal(first.features, everything.features[: len(first)])


def test_too_little_temporary_disk_is_named(monkeypatch):
    def full(*_):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(os, "posix_fallocate", full)
    with pytest.raises(OSError, match=r"cannot hold 4\.0 GB of samples .* TMPDIR"):
        paging.allocate((1000, 1000, 1000), np.float32)


@pytest.mark.parametrize("shape", [(300,), (2, 20, 9)])
def test_the_scaler_reads_slices_and_gets_the_whole_statistics(shape):
    random = torch.Generator().manual_seed(0)
    features, present = 50 + torch.randn(2000, 3, *shape, generator=random), torch.rand(2000, 3, generator=random) < 0.7
    present[:, 2] = False
    features[~present] = torch.nan
    scaler = Scaler(3, shape)
    scaler.fit(features, present)
    for station in (0, 1):
        heard = features[present[:, station], station].transpose(0, 1).flatten(1).double()
        torch.testing.assert_close(scaler.mean[station].flatten(), heard.mean(dim=1).float())
        torch.testing.assert_close(scaler.deviation[station].flatten(), heard.std(dim=1).float())
    assert (scaler.mean[2] == 0).all()
    assert (scaler.deviation[2] == 1).all()
