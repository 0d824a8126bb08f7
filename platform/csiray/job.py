"""What the scripts in `jobs/` run: `SCRIPT [CONFIG] [KEY=VALUE ...] [--out RUN]`."""

import os
import shlex
import sys
from pathlib import PurePath

from csiray.cli import main

_QUICK = "_quick"


def run_job(default_config: str, *default_overrides: str) -> None:
    """`csiray run` on the script's arguments, with a config and a run folder where they give none."""
    arguments = sys.argv[1:]
    named = bool(arguments) and "=" not in arguments[0] and not arguments[0].startswith("-")
    config = arguments.pop(0) if named else default_config
    if not any(argument.startswith("--out") for argument in arguments):
        arguments += ["--out", f"runs/{PurePath(config).stem}"]
    if config.endswith(_QUICK):
        full = shlex.join(["ray", "job", "submit", "--", os.path.relpath(sys.argv[0]), config.removesuffix(_QUICK)])
        print(f"This is the quick size, {config}. The full size takes GPU-days: {full}", flush=True)
    sys.argv[1:] = ["run", config, *default_overrides, *arguments]
    main()
