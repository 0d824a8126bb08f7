"""Each command is a new process, timed from its start to its end, with the peak memory of its largest process."""

from inputs import scratch, simulated
from processes import CSIRAY, run
from rows import figure


def timed(what, *arguments, at_most=None):
    cost = run(CSIRAY, *arguments)
    figure(what, cost.seconds, "s", at_most)
    figure(what, cost.peak_mb, "MB")


def main():
    timed("`csiray --help`", "--help", at_most=0.3)
    capture = simulated("office", 5) / "csi.csv"
    run(CSIRAY, "inspect", capture)
    timed("`csiray inspect` of a small file, once its reader is compiled", "inspect", capture, at_most=1)
    timed("`make demo`, once installed", "run", "office_quick", "--out", scratch(), "--address=local", at_most=180)


if __name__ == "__main__":
    main()
