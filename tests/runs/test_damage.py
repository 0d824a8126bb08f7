"""A stored file that is missing, cut short or altered is never used."""

import json
import shutil
from pathlib import Path

import pytest
from tests.local import run_locally, tiny_config

import csiray
from csiray.errors import DamagedError
from csiray.simulate import simulate


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-9])


def change_a_number(path):
    manifest = json.loads(path.read_text())
    path.write_text(json.dumps(manifest | {"folds" if "folds" in manifest else "min_stations": 2}))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    captures = tmp_path_factory.mktemp("captures")
    simulate("office", str(captures), seconds=40)
    config = tiny_config("office", captures, methods=["naive"], evaluation={"max_subsets": 1})
    return config, run_locally(config, tmp_path_factory.mktemp("whole"))


@pytest.fixture
def copy(whole, tmp_path):
    return Path(shutil.copytree(whole[1].folder, tmp_path / "run"))


def cases(data, manifest):
    return [
        (data, flip_a_bit),
        (data, cut_short),
        (data, Path.unlink),
        (manifest, cut_short),
        (manifest, change_a_number),
    ]


@pytest.mark.parametrize(("file", "damage"), cases("labeled/00000.parquet", "manifest.json"))
def test_a_damaged_dataset_is_refused_and_can_be_made_again(whole, copy, file, damage):
    (dataset,) = copy.glob("datasets/*")
    shutil.rmtree(copy / "work")
    damage(dataset / file)
    with pytest.raises(DamagedError, match=f"{dataset / file}: .*[Dd]elete"):
        run_locally(whole[0], copy)
    shutil.rmtree(dataset)
    assert run_locally(whole[0], copy).results == whole[1].results


@pytest.mark.parametrize(("file", "damage"), cases("weights-*", "bundle.json"))
def test_a_damaged_bundle_is_refused_and_a_rerun_mends_it(whole, copy, file, damage):
    (path,) = copy.glob(f"best/{file}")
    damage(path)
    with pytest.raises(DamagedError, match=str(path)):
        csiray.load(copy)
    assert csiray.load(run_locally(whole[0], copy)).bundle.weights == csiray.load(whole[1]).bundle.weights


def test_a_manifest_may_be_reformatted(copy):
    manifest = copy / "best/bundle.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()), indent=4, sort_keys=True), newline="\r\n")
    assert csiray.load(copy).bundle.method == "naive"
