"""Someone who follows a page of the docs, with two simulated ESP32 logs and a workbook of labels."""

import glob
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from contextlib import ExitStack, chdir, contextmanager
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import torch
from scipy.io import savemat
from tests.local import TINY, without_ray
from tests.own_modules import forgetting_modules
from tests.serving.harness import app_of, hosted

import csiray
from csiray import cli
from csiray.simulate import simulate

ROOT = Path(__file__).parents[1]
SMALL = [f"params={json.dumps(TINY)}", "sweep.trials=0", "seeds=[0,1]", "evaluation.max_subsets=4"]
LONGEST_S = {"office": 60, "factory": 2, "activity": 30}
# A radio, a store, a cluster, a download, or a command that never ends.
OUT_OF_REACH = re.compile(r"/dev/tty|udp:|s3://|--address|data\.root=|^csiray (live|stream) ")
ENDPOINT = re.compile(r"http://(127\.0\.0\.1|HOST):8000")


def blocks(page):
    """The language and text of each block of commands or Python. Indented `csiray` commands are one too."""
    found = []
    pattern = r"^ *```(\w*)\n(.*?)^ *```|^    (csiray [^\n]*)"
    for language, text, indented in re.findall(pattern, page.read_text(), re.DOTALL | re.MULTILINE):
        if language == "console":
            language, text = "sh", "\n".join(re.findall(r"^\$ (.*)", text, re.MULTILINE))
        if indented or language in ("sh", "python"):
            found.append((language or "sh", indented or textwrap.dedent(text)))
    return found


def commands(text):
    return [line for line in text.replace("\\\n", " ").splitlines() if shlex.split(line, comments=True)]


def make_lab(folder):
    """`lab/`, and the other files that pages name."""
    simulate("office", str(folder / "office"), seconds=LONGEST_S["office"])
    header, *rows = (folder / "office/csi.csv").read_text().splitlines(keepends=True)
    (folder / "lab").mkdir()
    macs = sorted({row.split(",")[2] for row in rows})
    for mac, names in zip(macs, (["lab/door.csv", "new.csv", "a.pcap"], ["lab/desk.csv", "b.pcap"]), strict=False):
        for name in names:
            (folder / name).write_text("".join([header, *(row for row in rows if mac in row)]))
    book = openpyxl.Workbook()
    book.active.append(["Time", "x"])
    for time_s, x in np.loadtxt(folder / "office/positions.csv", delimiter=",", skiprows=1)[::6].tolist():
        book.active.append([datetime.fromtimestamp(time_s, ZoneInfo("Europe/Berlin")).time(), x])
    book.save(folder / "lab/labels.xlsx")
    simulate("factory", str(folder / "factory"), seconds=1)
    shutil.copy(folder / "factory/station1.pcap", folder / "room.pcap")
    values = np.random.default_rng(0).random((50, 91))
    values[:, 0] = np.arange(50) / 100
    savemat(folder / "walk.mat", {"CSIamp": values.T})
    np.savetxt(folder / "input.csv", values, delimiter=",")
    shutil.copytree(ROOT / "examples", folder / "examples")
    for scene in ("office", "factory"):
        shutil.rmtree(folder / scene)
    return folder


class Reader(ExitStack):
    """`csiray` runs in this process, with loops in place of Ray and a thread in place of Serve, unless `on_ray`."""

    def __init__(self, folder, after=None, on_ray=False):
        super().__init__()
        self.folder, self.on_ray = folder, on_ray
        self.ran, self.skipped, self.url, self.names = [], [], None, {"csiray": csiray}
        if after:
            shutil.copytree(after, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("csiray.yaml"))
            for name in ("RUN", "RUN_A", "RUN_B"):
                (folder / name).symlink_to("runs/lab")
            self.names |= _placeholders(folder)

    def follow(self, page):
        for patch in (
            chdir(self.folder),
            forgetting_modules(self.folder),
            without_ray(),
            mock.patch.dict(os.environ),
            mock.patch("csiray.simulate.simulate", _simulate_briefly),
            mock.patch("csiray.serving.server.serving", self._serving),
        ):
            self.enter_context(patch)
        for language, text in blocks(page):
            if language == "python":
                code = compile(text, page.name, "exec")
                if "import cv2" not in text:
                    exec(code, self.names)
            else:
                for line in commands(text):
                    self._type(self._fill_in(line))

    def _fill_in(self, line):
        features = str(self.names.get("features"))
        for placeholder, value in {"station1": "door", "station2": "desk", "[1.02, 0.97, ...]": features}.items():
            line = line.replace(placeholder, value)
        return re.sub(r"\[(--\w+)\]", r"\1", line).removeprefix("PYTHONPATH=examples ")

    def _type(self, line):
        program, *words = shlex.split(line, comments=True)
        if program == "csiray" and not OUT_OF_REACH.search(line):
            self._csiray([name for word in words if word != "&" for name in sorted(glob.glob(word)) or [word]])
            program += f" {words[0]}"
        elif program == "curl" and self.url and ENDPOINT.search(line):
            assert json.loads(_shell(ENDPOINT.sub(self.url, line).replace("curl", "curl --noproxy '*' -sSf", 1)))
        elif program == "cat":
            assert _shell(line)
        elif line.startswith("export CSIRAY_API_KEY="):
            os.environ["CSIRAY_API_KEY"] = _shell(f"{line}\nprintf %s $CSIRAY_API_KEY")
        else:
            self.skipped.append(line)
            return
        self.ran.append(program)

    def _csiray(self, words):
        if words[0] in ("run", "prepare", "sweep", "train", "evaluate", "adapt"):
            words += SMALL
        if words[0] == "run" and self.on_ray:
            _shell(shlex.join([str(Path(sys.executable).with_name("csiray")), *words]))
        else:
            assert not cli.app(words, standalone_mode=False)

    @contextmanager
    def _serving(self, models, *_):
        """The endpoint stays up for the rest of the page, on a free port."""
        (settings,) = models.values()
        self.url = self.enter_context(hosted(app_of(settings.bundle, os.environ.get("CSIRAY_API_KEY"))))
        yield SimpleNamespace(url=self.url, follow=lambda: None)


def _placeholders(folder):
    """The values that the pages' Python takes for granted."""
    start, stop = csiray.read(folder / "room.pcap").time_ns[[0, -1]].tolist()
    return {
        "start": start,
        "stop": stop,
        "folder": str(next(folder.glob("runs/lab/datasets/*"))),
        "features": [1.0] * csiray.load(folder / "RUN").card["features"],
        "clips": torch.randn(2, 3, 32, 16),
    }


def _simulate_briefly(scene, out, *, seconds=None, seed=0):
    simulate(scene, out, seconds=min(seconds or np.inf, LONGEST_S[scene]), seed=seed)


def _shell(line):
    finished = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
    assert finished.returncode == 0, f"{line}\n{finished.stderr}"
    return finished.stdout
