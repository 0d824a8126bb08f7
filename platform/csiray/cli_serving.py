"""The commands that put a bundle to work. As in `cli.py`, each imports its modules when it runs."""

import json
import sys
from contextlib import suppress
from typing import Annotated

import typer

commands = typer.Typer()

Address = Annotated[str | None, typer.Option(help="A Ray cluster. By default RAY_ADDRESS, or else an embedded Ray.")]
BundleFolder = Annotated[str, typer.Argument(metavar="BUNDLE", help="A bundle or a finished run, by path or URI.")]
Port = Annotated[int, typer.Option(help="0 takes a free one.")]


@commands.command()
def serve(
    bundles: Annotated[
        list[str], typer.Argument(metavar="[NAME=]BUNDLE...", help="A bundle or a run. A named one is under /NAME.")
    ],
    host: Annotated[str, typer.Option(help="Any but loopback needs CSIRAY_API_KEY.")] = "127.0.0.1",
    port: Port = 8000,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Such as replicas.max=8.")
    ] = None,
    address: Address = None,
) -> None:
    """Answer over HTTP and WebSocket on Ray Serve, and roll out a bundle when it changes."""
    from csiray.serving.server import name_models, serving

    models = name_models(bundles, settings or ())
    with suppress(KeyboardInterrupt), serving(models, host, port, address) as server:
        for name, model in models.items():
            print(f"Serving {model.bundle} at {server.url}/{name}".rstrip("/"), flush=True)
        server.follow()


@commands.command()
def stream(
    sources: Annotated[
        list[str], typer.Argument(metavar="[STATION=]SOURCE...", help="A serial port, udp:PORT, - or a capture.")
    ],
    to: Annotated[str, typer.Option(metavar="URL", help="The endpoint. Its key is read from CSIRAY_API_KEY.")],
    site: Annotated[str, typer.Option(help="Senders with one site feed one stream.")] = "default",
    baud: int = 921_600,
    speed: Annotated[float, typer.Option(help="Of a replay, as a multiple of its own pace.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Replay without end.")] = False,
    record: Annotated[str | None, typer.Option(metavar="DIR", help="Also save live sources as captures.")] = None,
    smooth: Annotated[bool, typer.Option("--smooth", help="Add a causally smoothed track.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Do not print the site's predictions.")] = False,
) -> None:
    """Send live or replayed CSI to an endpoint, and print its predictions as JSON lines."""
    import asyncio

    from csiray.live.sender import Sender
    from csiray.live.sources import Sources

    show = None if quiet else lambda answer: print(json.dumps(answer), flush=True)
    with suppress(KeyboardInterrupt):
        health = asyncio.run(Sender(Sources(sources, baud, speed, loop, record), to, site, show, smooth).run())
        print(json.dumps(health), file=sys.stderr)


@commands.command()
def live(
    out: Annotated[str, typer.Option(metavar="RUN", help="Where the demo's model is kept.")] = "runs/live",
    port: Port = 8000,
) -> None:
    """Show the live page with no hardware: train on a simulated office, serve that, and replay it."""
    import asyncio

    from csiray.live.sender import Sender
    from csiray.live.sources import Sources
    from csiray.serving.demo import prepare_demo
    from csiray.serving.server import name_models, serving

    capture = prepare_demo(out)
    with suppress(KeyboardInterrupt), serving(name_models([out]), "127.0.0.1", port, "local") as server:
        print(f"Replaying simulated CSI. Open {server.url}", flush=True)
        asyncio.run(Sender(Sources([capture], loop=True), server.url).run())


@commands.command()
def export(
    bundle: BundleFolder,
    out: Annotated[str, typer.Option(metavar="FILE", help="The .onnx file.")],
    int8: Annotated[bool, typer.Option("--int8", help="Quantise, calibrating on the run's training split.")] = False,
    run: Annotated[str | None, typer.Option(help="The run that made the bundle, if it was moved out of it.")] = None,
) -> None:
    """Write the model as ONNX, and report the change in validation score."""
    from csiray.serving.edge import describe_export, export_bundle

    print(describe_export(export_bundle(bundle, out, int8=int8, run=run)))
