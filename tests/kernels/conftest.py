"""Triton decides on import whether it interprets or compiles, so each mode gets a process of its own."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest


def _worker(**environment):
    pytest.importorskip("triton")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in {"OMP_NUM_THREADS": "1", **environment}.items():
                patch.setenv(name, value)
            pool.submit(int).result()
        yield lambda function, *args, **kwargs: pool.submit(function, *args, **kwargs).result()


@pytest.fixture(scope="module")
def interpreted():
    """Call a function in a process where Triton kernels run on CPU tensors."""
    yield from _worker(TRITON_INTERPRET="1")


@pytest.fixture(scope="module")
def compiling(tmp_path_factory):
    """Call a function in a process where Triton compiles, with an empty cache."""
    yield from _worker(TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path_factory.mktemp("triton")))
