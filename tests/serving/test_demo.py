"""`csiray live`. Its training, which is `csiray run`, is made small and kept in this process."""

import json
import os
from subprocess import CompletedProcess
from unittest import mock

import numpy as np
import pytest
from benchmarks.processes import CSIRAY, running
from tests.local import TINY, run_locally
from websockets.sync.client import connect

import csiray
from csiray.errors import InputError
from csiray.live.sender import stream_url
from csiray.runs.folder import Run
from csiray.serving.demo import prepare_demo


def train_here(command, **_):
    config, out = command[command.index("run") + 1], command[command.index("--out") + 1]
    run_locally(config, out, ["data.simulate.seconds=60", f"params={json.dumps(TINY)}"])
    return CompletedProcess(command, 0)


@pytest.mark.ray
def test_the_command_replays_an_unseen_stretch_through_its_model(tmp_path):
    with mock.patch("csiray.serving.demo.subprocess", run=train_here):
        capture = prepare_demo(str(tmp_path))
    run = Run(str(tmp_path))
    predictor = csiray.load(run)
    expected = predictor.predict_captures(capture)
    assert csiray.read(capture).time_ns[0] > run.dataset(run.manifest.cells[0]).load("validation").time_ns.max()

    command, environment = [CSIRAY, "live", f"--out={tmp_path}", "--port=0"], os.environ | {"CSIRAY_API_KEY": ""}
    with (
        running(command, env=environment) as (_, url),
        connect(stream_url(url, "default", watch=True), proxy=None) as viewer,
    ):
        answers = (answer for answer in map(json.loads, iter(lambda: viewer.recv(90), None)) if "time_ns" in answer)
        first, second = next(answers), next(answers)
    assert second["time_ns"] - first["time_ns"] == 10**8
    row = expected["time_ns"].to_pylist().index(second["time_ns"])
    np.testing.assert_allclose(
        second["prediction"], [expected[name][row].as_py() for name in predictor.target.names], atol=1e-4
    )


def test_a_folder_that_holds_something_else_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds something else"):
        prepare_demo(str(tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
