"""Captures, datasets, runs and bundles on an S3-compatible server."""

import numpy as np
import pytest
from tests.local import run_locally, tiny_config

import csiray
from csiray import storage
from csiray.errors import InputError
from csiray.report import write_report
from csiray.simulate import simulate


def test_a_run_on_s3_equals_one_on_disk(bucket, tmp_path):
    runs = []
    for place in (bucket, str(tmp_path)):
        simulate("office", storage.join(place, "captures"), seconds=40)
        config = tiny_config("office", storage.join(place, "captures"), methods=["crossl_sma"], sweep={"trials": 2})
        runs.append(run_locally(config, storage.join(place, "run"), ["evaluation.max_subsets=2"]))
    assert runs[0].results == runs[1].results
    write_report(runs[:1], runs[0].report)
    assert b"crossl_sma" in storage.read_bytes(runs[0].report)
    remote, local = (
        csiray.load(run.best).predict_captures(storage.join(place, "captures", "csi.csv"))
        for run, place in zip(runs, (bucket, tmp_path), strict=True)
    )
    assert np.array_equal(remote["x"], local["x"])


def test_a_failed_write_leaves_the_old_file(bucket, tmp_path):
    def write_half(path):
        with storage.open_output(path) as file:
            file.write(b"ne")
            raise OSError("disk full")

    for folder in (bucket, tmp_path):
        path = storage.join(folder, "file")
        storage.write_bytes(path, b"old")
        with pytest.raises(OSError, match="disk full"):
            write_half(path)
        assert (list(storage.walk(folder)), storage.read_bytes(path)) == (["file"], b"old")
        storage.remove(path)
        storage.remove(path)
        assert not storage.exists(path)


@pytest.mark.parametrize("secret", ["s3cret", "s3c/ret"])
def test_a_secret_in_a_uri_is_refused_and_not_repeated(secret):
    with pytest.raises(InputError, match=r"^s3://\.\.\.@lab/run: .*AWS_SECRET_ACCESS_KEY"):
        storage.absolute(f"s3://key:{secret}@lab/run")
