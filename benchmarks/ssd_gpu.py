"""This needs a GPU, and only torch, Triton and numpy. It checks the output and six gradients against the float64
recurrence, and exits with 1 if any is wrong. It then times the scan beside `mamba_ssm` and `fla`, where those can be
imported, and a whole training step. The aim is twice the speed of `mamba_ssm`, and ahead of `fla`.
With `TRITON_INTERPRET=1`, `--rehearse` takes the same path on a CPU at toy sizes, where its times mean nothing.
"""

import argparse
import importlib.util
import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "platform"))  # so that nothing need be installed

from rows import compare, figure, skip

from csiray.kernels import Backend, ssd
from csiray.kernels.comparison import TOLERANCES, Scan, example_inputs, relative_errors, results
from csiray.models import WiCSNet

Row = dict[str, Any]

ours, reference = partial(ssd, backend="triton"), partial(ssd, backend="reference")


@dataclass(frozen=True)
class Plan:
    """What to run. The defaults are the paper's: 32 clips in two scan orders, and its three data sets."""

    device: str = "cuda"
    half: torch.dtype = torch.bfloat16
    dtypes: tuple[torch.dtype, ...] = tuple(TOLERANCES)
    batch: int = 32
    width: int = 64
    lengths: tuple[int, ...] = (128, 200, 512)
    clips: tuple[tuple[int, int, int], ...] = ((3, 253, 30), (3, 197, 60), (3, 255, 114))
    repeats: int = 50
    rounds: int = 7

    def inputs(self, length: int, dtype: torch.dtype, **changes: int) -> list[Tensor]:
        sizes = {"batch": 2 * self.batch, "head_dim": 2 * self.width, "state": self.width} | changes
        return example_inputs(length=length, dtype=dtype, device=self.device, **sizes)


REHEARSAL = Plan("cpu", torch.float16, (torch.float16,), 1, 4, (9,), ((1, 16, 16),), repeats=1, rounds=1)


def check(plan: Plan) -> list[Row]:
    rows = []
    for dtype in plan.dtypes:
        cases = {f"length {n}": plan.inputs(n, dtype, batch=min(2 * plan.batch, 8)) for n in plan.lengths}
        cases["odd sizes"] = plan.inputs(35, dtype, batch=1, heads=4, groups=2, head_dim=21, state=5)
        x, dt, *rest = plan.inputs(plan.lengths[0], dtype, batch=2)
        cases["strong decay"] = [x, 1e3 * dt, *rest]
        for name, inputs in cases.items():
            errors = relative_errors(ours, reference, inputs)
            repeatable = all(map(torch.equal, *(results(ours, inputs, inputs[0]) for _ in range(2))))
            passed = repeatable and max(errors.values()) <= TOLERANCES[dtype]
            rows.append({"case": name, "type": str(dtype), **errors, "repeatable": repeatable, "passed": passed})
    return rows


def mamba_scans() -> dict[str, Scan]:
    # The package's __init__ needs a compiled CUDA extension, which its Triton kernels do not.
    if spec := importlib.util.find_spec("mamba_ssm"):
        sys.modules.setdefault("mamba_ssm", importlib.util.module_from_spec(spec))
    from mamba_ssm.ops.triton.ssd_combined import mamba_chunk_scan_combined

    def scan(chunk: int, x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> Tensor:
        return mamba_chunk_scan_combined(x, dt, A, B, C, chunk_size=chunk, D=D)

    return {f"mamba_ssm, chunk {chunk}": partial(scan, chunk) for chunk in (64, 256)}


def fla_scans() -> dict[str, Scan]:
    """Gated linear attention is the same scan with dt and D applied outside it. That work is timed too."""
    from fla.ops.simple_gla import chunk_simple_gla, fused_chunk_simple_gla

    def scan(gla: Callable, x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> Tensor:
        y, _ = gla(q=C, k=B * dt[..., None].to(B.dtype), v=x, g=dt * A, scale=1.0)
        return torch.addcmul(y, x, D[:, None].to(x.dtype))

    return {
        "fla, fused": partial(scan, fused_chunk_simple_gla),
        "fla, chunk": partial(scan, chunk_simple_gla),
    }


def contenders() -> dict[str, Scan]:
    scans: dict[str, Scan] = {"csiray, triton": ours, "csiray, torch": partial(ssd, backend="torch")}
    for package, load in (("mamba-ssm", mamba_scans), ("fla-core", fla_scans)):
        try:
            scans |= load()
        except Exception as error:  # a peer may fail to import in any way, and must not cost the other results
            print(f"Leaving out {package}: {type(error).__name__}: {error}")
    return scans


def microseconds(work: Callable[[], object], plan: Plan) -> float:
    """The median wall time of a call, launch overhead included."""
    synchronise = torch.get_device_module(plan.device).synchronize
    times = []
    for _ in range(plan.rounds + 1):
        synchronise()
        start = time.perf_counter()
        for _ in range(plan.repeats):
            work()
        synchronise()
        times.append((time.perf_counter() - start) / plan.repeats * 1e6)
    return statistics.median(times[1:])  # the first round compiles and autotunes


def graphed(work: Callable[[], object]) -> Callable[[], None]:
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            work()
    with torch.cuda.graph(graph, stream=stream):
        work()
    return graph.replay


def launches(work: Callable[[], object]) -> int:
    with torch.profiler.profile() as profile:
        work()
        torch.cuda.synchronize()
    return sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profile.events())


def timings(label: str, work: Callable[[], object], plan: Plan) -> Row:
    row = {f"{label} us": microseconds(work, plan)}
    if plan.device == "cuda":
        row[f"{label} graph us"] = microseconds(graphed(work), plan)
        row[f"{label} launches"] = launches(work)
    return row


def time_scans(plan: Plan) -> list[Row]:
    rows, scans = [], contenders()
    for length in plan.lengths:
        inputs = plan.inputs(length, plan.half)
        dy = torch.randn_like(inputs[0])
        for name, scan in scans.items():
            row: Row = {"length": length, "scan": name}
            rows.append(row)
            try:
                row["error"] = max(relative_errors(scan, scans["csiray, torch"], inputs).values())
                row |= timings("forward", partial(scan, *inputs), plan)
                row |= timings("both", partial(results, scan, inputs, dy), plan)
            except Exception as error:
                if scan is ours:
                    raise
                print(f"{name} failed at length {length}: {type(error).__name__}: {error}")
        own = rows[-len(scans)]
        for row in rows[-len(scans) :]:
            row |= {f"{key[:-3]} / ours": row[key] / own[key] for key in ("both us", "both graph us") if key in row}
    return rows


def training_step(plan: Plan, shape: tuple[int, ...], backend: Backend, fast: bool) -> Callable[[], None]:
    layout = torch.channels_last if fast else torch.contiguous_format
    model = WiCSNet(shape[0], 12, width=plan.width, backend=backend).to(plan.device, memory_format=layout)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    clips = torch.randn(max(plan.batch, 2), *shape, device=plan.device).contiguous(memory_format=layout)
    labels = torch.randint(12, (len(clips),), device=plan.device)

    def step() -> None:
        optimiser.zero_grad()
        with torch.autocast(plan.device, plan.half, enabled=fast, cache_enabled=False):
            logits = model(clips)
        torch.nn.functional.cross_entropy(logits.float(), labels).backward()
        optimiser.step()

    return step


def time_steps(plan: Plan) -> list[Row]:
    variants: list[tuple[Backend, bool]] = [
        ("torch", False),
        ("torch", True),
        ("triton", True),
        ("auto", True),
    ]
    return [
        {
            "clip": str(shape),
            "scan": backend,
            "settings": f"{plan.half}, channels-last" if fast else "plain fp32",
            **timings("step", training_step(plan, shape, backend, fast), plan),
        }
        for shape in plan.clips
        for backend, fast in variants
    ]


def show(title: str, rows: list[Row]) -> None:
    def cell(value: object) -> str:
        return (f"{value:.0f}" if value >= 100 else f"{value:.3g}") if isinstance(value, float) else str(value)

    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([cell(row.get(name, "-")) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{title}", *("  ".join(map(str.ljust, line, widths)) for line in lines), sep="\n", flush=True)


def summarize(report: Row) -> None:
    """The rows of the benchmark page. Each peer counts with its fastest variant."""
    for own in (row for row in report["scans"] if row["scan"] == "csiray, triton"):
        what = f"the scan at length {own['length']}, forward and backward; {report['host']}"
        for peer, aim in {"mamba_ssm": 2, "fla": 1, "csiray, torch": 2}.items():
            rivals = [row for row in report["scans"] if row["length"] == own["length"] and row["scan"].startswith(peer)]
            if times := [row["both us"] for row in rivals if "both us" in row]:
                compare(what, own["both us"], peer, min(times), "us", aim)
    for row in report["steps"]:
        figure("a training step on {clip}, {scan} scan, {settings}".format(**row), row["step us"] / 1000, "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--json", type=Path, help="also write the tables to this file, each as it is done")
    parser.add_argument("--rehearse", action="store_true")
    options = parser.parse_args()
    if not options.rehearse and not torch.cuda.is_available():
        skip("torch sees no CUDA device. To try the script here, set TRITON_INTERPRET=1 and pass --rehearse.")

    import triton

    plan = REHEARSAL if options.rehearse else Plan()
    torch.backends.cudnn.benchmark = True
    device = "Rehearsal on a CPU" if options.rehearse else torch.cuda.get_device_name()
    report: Row = {"host": f"{device}, torch {torch.__version__}, triton {triton.__version__}"}
    print(report["host"])
    for key, title, measure in (
        ("checks", "Largest error over largest value, against float64", check),
        ("scans", f"The scan in {plan.half}; 'both' is forward plus backward", time_scans),
        ("steps", "A training step of Wi-CSNet", time_steps),
    ):
        report[key] = measure(plan)
        show(title, report[key])
        if options.json:
            options.json.write_text(json.dumps(report, indent=1))
        if not all(row["passed"] for row in report["checks"]):
            sys.exit("The kernels are wrong on this host, so they were not timed.")
    summarize(report)


if __name__ == "__main__":
    main()
