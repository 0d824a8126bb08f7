"""Each command is a new process, timed from its start to its end, with the peak memory of its largest process. The
readers are already compiled, and `prepare` and `run` include starting Ray. The sites are simulated, in shapes that
nothing was tuned on. `run` is every stage for `constant` and `fusion`, with one seed, one epoch and no sweep.
"""

import argparse
import json
import sys

from inputs import BARELY_TRAINED, scratch
from processes import CSIRAY, run
from rows import figure
from sites import one_log, pcaps, site, takes


def timed(what, *command, at_most=None):
    cost = run(*command)
    figure(what, cost.seconds, "s", at_most)
    figure(what, cost.peak_mb, "MB")


class Site:
    """A folder of captures, on which commands are timed."""

    def __init__(self, title, root, captures, labels="labels.csv", **data):
        self.root, self.folder = root, scratch()
        self.files = [path for path in sorted(root.rglob("*.*")) if path.name != "labels.csv"]
        self.title = f"{title}, {sum(path.stat().st_size for path in self.files) / 1e6:,.0f} MB"
        self.config, self.run = self.folder / "config.yaml", self.folder / "run"
        data |= {"root": str(root), "captures": captures, "labels": {"path": labels}}
        self.config.write_text(json.dumps({"data": data}))

    def time(self, *commands, model=None):
        stage = self.config, *BARELY_TRAINED, "--out", self.run, "--address=local"
        arguments = {
            "inspect": self.files,
            "init": (self.root, "--out", self.folder / "draft.yaml"),
            "prepare": stage,
            "run": stage,
            "report": (self.run,),
            "predict": ((model or self).run, *self.files, "--out", self.folder / "predictions.csv"),
            "export": (self.run, "--int8", "--out", self.folder / "model.onnx"),
        }
        for command in commands:
            timed(f"{self.title}: `csiray {command}`", CSIRAY, command, *arguments[command])

    def call(self, function, path):
        code = f"import csiray, sys; csiray.{function}(sys.argv[1])"
        timed(f"{self.title}: `csiray.{function}`", sys.executable, "-c", code, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="try the script on small inputs, without the demo")
    small = parser.parse_args().small
    seconds, count, huge_seconds = (10, 20, 5) if small else (120, 1000, 900)

    by_take = "{kind}/{take}/{station}.csv", "{kind}/{take}/labels.csv"
    few = Site("2 stations", site(takes, count=10), *by_take, split={"by": "take"})
    files = Site(f"{2 * count:,} files", site(takes, count=count), *by_take, split={"by": "take"})
    many = Site("32 stations", site(one_log, stations=32, seconds=seconds), "csi.csv")
    wide = site(pcaps, stations=3, antennas=4, rate_hz=100, seconds=seconds)
    wide = Site("3 stations of 4 antennas by 256 subcarriers", wide, "{station}.pcap")
    huge = Site("one file", site(pcaps, stations=1, antennas=4, rate_hz=500, seconds=huge_seconds), "{station}.pcap")
    run(CSIRAY, "inspect", few.files[0], wide.files[0])

    timed("`csiray --help`", CSIRAY, "--help", at_most=0.3)
    timed("`csiray inspect` of a small file", CSIRAY, "inspect", few.files[0], at_most=1)
    if not small:
        demo = CSIRAY, "run", "office_quick", "--out", scratch(), "--address=local"
        timed("`make demo`, once installed", *demo, at_most=180)
    for scene in ("office", "factory", "activity"):
        command = ["simulate", scene, f"--seconds={seconds}"]
        timed(f"`csiray {' '.join(command)}`", CSIRAY, *command, "--out", scratch())
    few.time("run", "predict")
    few.call("load", few.run)
    many.time("inspect", "init", "run", "report", "predict", "export")
    wide.time("run", "predict")
    files.time("inspect", "init", "prepare", "predict", model=few)
    huge.time("inspect", "init", "prepare", "predict", model=wide)
    huge.call("read", huge.files[0])


if __name__ == "__main__":
    main()
