"""The command line on a real, embedded Ray."""

import ipaddress
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import yaml
from tests.local import run_locally, tiny_config

import csiray
from csiray.runs.folder import Run

pytestmark = pytest.mark.ray

CSIRAY = str(Path(sys.executable).with_name("csiray"))
PATIENCE_S = 400


@contextmanager
def command(folder, *arguments, before=()):
    """Runs csiray as a user with an empty home would, and checks that none of its processes outlives it."""
    mark, home = uuid.uuid4().hex, folder / "home"
    home.mkdir(exist_ok=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "GLOO_"))}
    environment |= {"HOME": str(home), "CSIRAY_TEST_MARK": mark, "PYTHONPATH": str(folder)}

    def marked():
        found = psutil.process_iter(["environ", "status"])
        return [one for one in found if (one.info["environ"] or {}).get("CSIRAY_TEST_MARK") == mark]

    with (folder / "output").open("w") as output:
        process = subprocess.Popen(
            [*before, CSIRAY, *map(str, arguments)],
            env=environment,
            stdout=output,
            stderr=output,
            # A shell's background job inherits Ctrl-C as ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        try:
            yield process
            process.wait(PATIENCE_S)
            if process.returncode == -signal.SIGKILL:
                psutil.wait_procs(marked(), 30)
            assert [one.cmdline() for one in marked()] == []
        finally:
            for one in marked():
                with suppress(psutil.NoSuchProcess):
                    one.kill()
    assert not list(home.glob(".ray*")) + list(home.glob("ray*"))


def wait_for(condition, process):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.05)


def write_config(folder, config):
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder / "config.yaml"


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_a_run_on_two_workers_equals_one_and_tries_no_address_beyond_loopback(tmp_path):
    exact = {"network.dropout": 0, "train.precision": "fp32", "pretrain.precision": "fp32"}
    plain = {"train.optimizer": "sgd", "pretrain.optimizer": "sgd", "pretrain.learning_rate": 1e-4}
    methods = [{"name": "naive"}, {"name": "crossl_sma", "params": exact | plain | {"head.kind": "mlp"}}]
    config = tiny_config("office", methods=methods, evaluation={"max_subsets": 2}, sweep={"trials": 1})
    config["compute"] = {"workers": 2, "parallel": "batches"}
    calls = tmp_path / "calls"
    trace = [
        "strace",
        "-f",
        "-qq",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg",
        "-e",
        "signal=none",
        "-o",
        calls,
    ]
    with command(tmp_path, "run", write_config(tmp_path, config), "--out", tmp_path / "run", before=trace) as process:
        pass
    output = (tmp_path / "output").read_text()
    assert process.returncode == 0, output
    assert output.splitlines()[-1] == str(tmp_path / "run/report.html")
    assert not re.search("WARNING|INFO|pid=|Warning", output)

    tried = set(
        re.findall(r'port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls.read_text(errors="replace"))
    )
    assert len(tried) > 5
    for port, text in tried:
        address = ipaddress.ip_address(text.removeprefix("::ffff:"))
        assert address.is_loopback or address.is_unspecified, (text, port)
        assert port != "53", "a name look-up would leave the machine"

    together, alone = Run(tmp_path / "run"), run_locally(config, tmp_path / "alone")
    for shared, own in zip(together.manifest.cells, alone.manifest.cells, strict=True):
        assert shared.test_error == pytest.approx(own.test_error, rel=1e-2)
    curves = [run.record(run.manifest.cells[1].encoder)["history"] for run in (together, alone)]
    assert [entry["loss"] for entry in curves[0]] == pytest.approx([entry["loss"] for entry in curves[1]], rel=1e-3)


def test_a_failure_is_one_message(tmp_path):
    (tmp_path / "csi.csv").write_text("These are notes,\nand no capture.\n")
    (tmp_path / "positions.csv").write_text("time,x\n1,2\n")
    config = write_config(tmp_path, tiny_config("office", tmp_path))
    with command(tmp_path, "run", config, "--out", tmp_path / "run") as process:
        pass
    assert process.returncode == 2
    (line,) = (tmp_path / "output").read_text().splitlines()
    assert line.startswith(f"csiray: {tmp_path / 'csi.csv'}")


def test_a_killed_sweep_and_an_interrupted_training_resume(tmp_path):
    space = {"train.learning_rate": [0.002, 0.01, 1e9], "train.weight_decay": {"low": 0.001, "high": 0.1}}
    method = {
        "name": "random_sma",
        "params": {"head.kind": "mlp", "train.optimizer": "sgd", "train.epochs": 40},
        "space": space,
    }
    config = tiny_config(
        "office", methods=[method], sweep={"trials": 14}, seeds=list(range(8)), evaluation={"max_subsets": 1}
    )
    run = tmp_path / "run"
    arguments = ("run", write_config(tmp_path, config), "--out", run)

    def finished(pattern):
        return {path: path.stat().st_mtime_ns for path in run.glob(pattern)}

    with command(tmp_path, *arguments) as process:
        wait_for(lambda: len(finished("work/studies/*/*.json")) >= 4, process)
        process.kill()
    trials = finished("work/studies/*/*.json")
    assert len(trials) < 14
    with command(tmp_path, *arguments) as process:
        wait_for(lambda: finished("work/fits/*/manifest.json"), process)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert "Traceback" not in (tmp_path / "output").read_text()
    fits = finished("work/fits/*/manifest.json")
    assert len(fits) < 8
    with command(tmp_path, *arguments) as process:
        pass
    assert process.returncode == 0
    assert trials.items() < finished("work/studies/*/*.json").items()
    assert fits.items() < finished("work/fits/*/manifest.json").items()

    table = Run(run).trials.to_pandas()
    assert table.number.tolist() == list(range(14))
    assert table.params.is_unique
    diverged = table.params.map(lambda params: json.loads(params)["train.learning_rate"] == 1e9)
    assert diverged.any()
    assert (table.state == "fail").tolist() == diverged.tolist()
    assert list(run.glob("tensorboard/trials-*/*/events.out.tfevents*"))


def test_real_recordings_go_from_captures_to_predictions(real_data, tmp_path):
    root = real_data / "wsr/LOS_Set_A"
    sizes = ["methods=[constant,crossl_sma,fusion]", "seeds=[0]", "sweep.trials=0", "params.pretrain.epochs=3"]
    with command(
        tmp_path, "run", "wsr", f"data.root={root}", *sizes, "params.train.epochs=10", "--out", tmp_path / "run"
    ) as process:
        pass
    assert process.returncode == 0, (tmp_path / "output").read_text()
    constant, crossl_sma, fusion = (cell.test_error for cell in Run(tmp_path / "run").manifest.cells)
    assert constant == pytest.approx(0.65, abs=0.01)
    assert crossl_sma < 0.3
    assert fusion < 0.11
    table = csiray.load(tmp_path / "run").predict_captures(sorted(root.glob("*/*.dat"))[-1])
    assert table.num_rows == pytest.approx(130, abs=10)
