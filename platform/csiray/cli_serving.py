"""The commands that put a bundle to work. As in `cli.py`, each imports its modules when it runs."""

import signal
from contextlib import suppress
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def serve(
    bundle: Annotated[str, typer.Argument(metavar="BUNDLE", help="A bundle or a finished run, by path or URI.")],
    host: Annotated[str, typer.Option(help="Any but loopback needs CSIRAY_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes a free one.")] = 8000,
    address: Annotated[str | None, typer.Option(help="A Ray cluster. By default RAY_ADDRESS, or embedded.")] = None,
) -> None:
    """Answer predictions over HTTP, on Ray Serve."""
    from csiray import storage
    from csiray.serving.server import serving
    from csiray.serving.settings import Settings

    models = {"": Settings(bundle=storage.absolute(bundle))}
    with suppress(KeyboardInterrupt), serving(models, host, port, address) as url:
        print(f"Serving {bundle} at {url}", flush=True)
        while True:
            signal.pause()
