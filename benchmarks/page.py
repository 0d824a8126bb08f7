"""Run the benchmarks, or the named ones, and rewrite docs/benchmarks.md.

A benchmark is a script here that reports through `rows.py`, with an entry in `BENCHMARKS`. The page shows its docstring
as its method. Its last rows are kept in measured/NAME.json, and stay as they are if it fails or is skipped.
"""

import argparse
import ast
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import psutil
from inputs import INPUTS_VARIABLE
from rows import ROWS_VARIABLE, SKIPPED, amount, describe, missed_aim, ratio

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
# Each script's name, and its section's title. Its defaults are the sizes of the page.
BENCHMARKS = {
    "read": "Reading captures",
    "prepare": "Preparing a dataset",
    "crossl_epoch": "A CroSSL epoch",
    "wicsnet_step": "A Wi-CSNet training step",
    "ssd_gpu": "The Triton kernels",
    "sweep": "A sweep",
    "subsets": "Scoring subsets",
    "scaling": "From one worker to two",
    "grid": "A grid of 10,000 cells",
    "paging": "A split larger than memory",
    "serve": "Serving",
    "export": "Exported models",
    "stream": "Live streams",
    "commands": "Whole commands",
}
LONGEST_S = 1200
INTRODUCTION = """\
# Benchmarks

```sh
make benchmarks                       # runs them all and rewrites this page: half an hour on 2 cores
python benchmarks/page.py read serve  # runs only these
```

They need Linux, 10 GB of memory and 20 GB of temporary disk. Those on real recordings are skipped unless
`CSIRAY_TEST_DATA` names a folder with `captures/` and `wsr/`. Generated inputs take some minutes more, and are kept for
the next time if `CSIRAY_BENCHMARK_INPUTS` names a folder. Each feature is timed beside its peer in one run.
"""


def hardware():
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", cpu)
    bf16 = "with" if "bf16" in cpu else "without"
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, {bf16} bf16"


def measure(name):
    """Run one script and keep its rows. Gives whether all is well."""
    print(f"\n== {name}", flush=True)
    started_s = time.monotonic()
    # The folder's name is short because Ray's sockets go below it.
    with tempfile.TemporaryDirectory(prefix="", ignore_cleanup_errors=True) as scratch:
        rows = Path(scratch, "rows.jsonl")
        environment = os.environ | {"TMPDIR": scratch, ROWS_VARIABLE: str(rows)}
        process = psutil.Popen([sys.executable, HERE / f"{name}.py"], env=environment, stdin=subprocess.DEVNULL)
        try:
            status = process.wait(LONGEST_S)
        except psutil.TimeoutExpired:
            for member in (*process.children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            status = process.wait()
        if is_measured := status == 0 and rows.exists():
            lines = ",\n ".join(rows.read_text().splitlines())
            record(name).write_text(f'{{"hardware": {json.dumps(hardware())}, "rows": [\n {lines}\n]}}\n')
    outcome = "measured" if is_measured else "skipped" if status == SKIPPED else f"FAILED with status {status}"
    print(f"== {name}: {outcome} after {time.monotonic() - started_s:.0f} s", flush=True)
    return is_measured or status == SKIPPED


def record(name):
    return HERE / "measured" / f"{name}.json"


def render():
    measured = {name: json.loads(record(name).read_text()) for name in BENCHMARKS if record(name).exists()}
    rows = [(name, row) for name, own in measured.items() for row in own["rows"]]
    compared = [(*comparison(row), link(name)) for name, row in rows if "peer" in row]
    missed = [f"- {describe(row)}. The aim is {aim} ({link(name)})." for name, row in rows if (aim := missed_aim(row))]
    missed += [f"- {title}: not measured ({link(name)})." for name, title in BENCHMARKS.items() if name not in measured]
    parts = [
        INTRODUCTION.rstrip(),
        table(("feature", "peer", "peer's", "csiray's", "ratio", "method"), compared),
        "## Targets missed",
        "\n".join(missed) or "None.",
    ]
    for name in BENCHMARKS:
        parts += section(name, measured.get(name))
    return "\n\n".join(parts) + "\n"


def comparison(row):
    theirs, ours = (amount(row[side], row["unit"]) for side in ("theirs", "value"))
    return row["what"], row["peer"], theirs, ours, f"{ratio(row):.1f}"


def section(name, measured):
    where = f"on {measured['hardware']}" if measured else "has not been measured"
    method = ast.get_docstring(ast.parse((HERE / f"{name}.py").read_text()))
    plain = [row for row in measured["rows"] if "peer" not in row] if measured else []
    figures = [
        (what, ", ".join(amount(row["value"], row["unit"]) for row in own))
        for what, own in groupby(plain, lambda row: row["what"])
    ]
    parts = [f"## {BENCHMARKS[name]}", f"`python benchmarks/{name}.py` {where}.", method]
    return [*parts, table(("what", "measured"), figures)] if figures else parts


def link(name):
    anchor = re.sub(r"[^\w-]", "", BENCHMARKS[name].lower().replace(" ", "-"))
    return f"[{name}](#{anchor})"


def table(header, lines):
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--no-run", action="store_true", help="only rebuild the page from the last measurements")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"There is no benchmark {unknown[0]!r}. Choose from: {', '.join(BENCHMARKS)}.")
    failed = []
    with tempfile.TemporaryDirectory() as inputs:
        os.environ.setdefault(INPUTS_VARIABLE, inputs)
        PAGE.write_text(render())
        for name in () if options.no_run else options.names or BENCHMARKS:
            if not measure(name):
                failed.append(name)
            PAGE.write_text(render())
    if failed:
        sys.exit(f"These failed, and keep their earlier figures: {', '.join(failed)}")


if __name__ == "__main__":
    main()
