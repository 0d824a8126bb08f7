"""The `csiray` command. Each command imports its modules when it runs, so that the quick ones start quickly."""

import atexit
import gc
import json
import os
import shlex
import signal
import sys
from typing import Annotated, Any

import typer

from csiray import cli_serving
from csiray.cli_serving import Address, BundleFolder
from csiray.errors import InputError

app = typer.Typer(
    help="WiFi CSI sensing on Ray: from raw captures to a tuned, evaluated and served model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ConfigName = Annotated[str, typer.Argument(metavar="CONFIG", help="A YAML file, or the name of a shipped config.")]
Overrides = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Settings to change.")]
RunFolder = Annotated[str, typer.Option("--out", metavar="RUN", help="The run's folder or URI. A rerun resumes.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List the work that the config implies, and do none of it.")]


@app.command()
def inspect(
    captures: Annotated[list[str], typer.Argument(metavar="CAPTURE...")],
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line, a line a file.")] = False,
    plot: Annotated[str | None, typer.Option(metavar="FILE", help="Draw amplitude and availability.")] = None,
    format: Annotated[
        str | None, typer.Option(help="The reader, or yours as module:NAME; by default it is recognised.")
    ] = None,
    chip: Annotated[str | None, typer.Option(help="The Nexmon chip, if its id is unknown.")] = None,
    variable: Annotated[str | None, typer.Option(help="For an array file: the variable with the CSI.")] = None,
    axes: Annotated[str | None, typer.Option(help="For an array: its axes, such as time,subcarrier.")] = None,
    time: Annotated[str | None, typer.Option(help="For an array or table: the variable or column of times.")] = None,
    time_unit: Annotated[str | None, typer.Option(help="The unit of those: s, ms, us or ns.")] = None,
    rate_hz: Annotated[float | None, typer.Option(help="For an array with no times: frames a second.")] = None,
) -> None:
    """Show what captures hold: stations, rates, gaps and rejected records."""
    from csiray import plugins
    from csiray.captures import Options, inspection

    plugins.find_beside(format, [os.getcwd()])
    array: dict[str, Any] = {"variable": variable, "axes": axes and tuple(axes.split(",")), "rate_hz": rate_hz}
    array |= {"time": int(time) if time and time.isdecimal() else time, "time_unit": time_unit}
    options, failures = Options(format=format, chip=chip, **array), []
    for path in captures:
        try:
            description = inspection.describe(path, options)
        except InputError as error:
            failures.append(str(error))
        else:
            print(json.dumps(description) if as_json else inspection.render(description))
    if failures:
        raise InputError("\n".join(failures))
    if plot:
        inspection.plot(captures, plot, options)


@app.command()
def simulate(
    scene: Annotated[str, typer.Argument(help="office, factory or activity.")],
    out: Annotated[str, typer.Option(metavar="DIR")],
    seconds: Annotated[float | None, typer.Option(help="By default the scene's full length.")] = None,
    seed: int = 0,
) -> None:
    """Write simulated captures and labels, in the formats of the real tools."""
    from csiray import storage
    from csiray.simulate import is_simulated, simulate

    if out and not (storage.info(out).is_file or is_simulated(out)):
        for name in (name for name in storage.walk(out) if name.endswith((".csv", ".pcap"))):
            raise InputError(f"{out}: holds {name}, and recordings there could be replaced. Choose an empty folder.")
    simulate(scene, out, seconds=seconds, seed=seed)


@app.command()
def init(
    folder: Annotated[str, typer.Argument(metavar="DIR")],
    out: Annotated[str | None, typer.Option(metavar="FILE", help="By default csiray.yaml in DIR.")] = None,
) -> None:
    """Draft a config from a folder of captures and labels; print it and save it."""
    from csiray import storage
    from csiray.datasets.drafting import draft_config

    path = out or storage.join(folder, "csiray.yaml")
    if storage.exists(path):
        raise InputError(f"{path}: is there already. Delete it, or name another file with --out.")
    text, unsettled = draft_config(folder, beside=storage.parent(path) == storage.absolute(folder))
    print(text, end="")
    storage.write_bytes(path, text.encode())
    step = (
        f"One thing to settle first: {unsettled}"
        if unsettled
        else f"Next: csiray run {shlex.quote(path)} --out runs/first"
    )
    print(f"Saved as {path}. {step}", file=sys.stderr)


def _add_stage(stage: str, description: str) -> None:
    @app.command(stage, help=description)
    def command(
        config: ConfigName,
        out: RunFolder = "",
        overrides: Overrides = None,
        address: Address = None,
        dry_run: DryRun = False,
    ) -> None:
        from csiray.config import load_config

        # Mistakes are reported before the slow imports.
        resolved = load_config(config, overrides or ())
        if dry_run:
            from csiray.runs.plan import describe_work

            print("\n".join(describe_work(resolved)))
            return
        if not out:
            raise InputError("Name the run's folder with --out RUN.")
        from csiray import pipeline

        if stage == "run":
            print(pipeline.run(resolved, out, address=address).report)
        else:
            with pipeline.open_pipeline(resolved, out, address=address) as stages:
                stages.complete(stage)


_add_stage("run", "Every stage, from captures to best/ and report.html.")
_add_stage("prepare", "Make the dataset, and show its splits and how its sources overlap.")
_add_stage("sweep", "Run up to the search for each method's parameters.")
_add_stage("train", "Run up to training the winners for every seed.")
_add_stage("evaluate", "Run up to scoring every subset of the stations.")


@app.command()
def adapt(
    bundle: BundleFolder, config: ConfigName, out: RunFolder, overrides: Overrides = None, address: Address = None
) -> None:
    """Fine-tune and recalibrate a bundle on the config's data, and report before and after."""
    from csiray import pipeline

    print(pipeline.run(config, out, overrides or (), address, adapt=bundle).report)


@app.command()
def report(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="An evaluated run, or several to compare.")],
    out: Annotated[str | None, typer.Option(metavar="FILE", help="By default report.html in the run.")] = None,
) -> None:
    """Write the HTML report."""
    from csiray.report import write_report
    from csiray.runs.folder import Run

    if len(runs) > 1 and not out:
        raise InputError("Name the file for the comparison with --out FILE.")
    opened = list(map(Run, runs))
    path = out or opened[0].report
    write_report(opened, path)
    print(path)


@app.command()
def predict(
    bundle: BundleFolder,
    captures: Annotated[list[str], typer.Argument(metavar="CAPTURE...", help="A path, or STATION=PATH.")],
    out: Annotated[str, typer.Option(metavar="FILE", help="A .csv, .parquet or .jsonl file.")],
    rate_hz: Annotated[float | None, typer.Option(help="Windows a second; by default as in training.")] = None,
    smooth: Annotated[bool, typer.Option("--smooth", help="Add a causally smoothed track.")] = False,
) -> None:
    """Predict from captures, with whichever stations they have."""
    from csiray.bundle import load, tables

    tables.check_replaceable(out)
    named = [
        tuple(capture.split("=", 1)) if "=" in capture.split("/")[0] and not os.path.exists(capture) else capture
        for capture in captures
    ]
    tables.write_predictions(out, load(bundle).predict_captures(named, rate_hz, smooth=smooth))


app.add_typer(cli_serving.commands)


def _skip_last_collection() -> None:
    # Triton 3.9 would print pages about the objects that were not freed.
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    # Searching the objects of torch and numba for garbage, on import and on exit, took a third of a short command.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    # Unwinding on SIGTERM, as on Ctrl-C, lets an embedded Ray end its processes.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        app()
    except (InputError, OSError) as error:
        print(f"csiray: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
