"""What the scripts in `jobs/` run: `SCRIPT [CONFIG] [KEY=VALUE ...] [--out RUN]`."""

import argparse
import os
import re
import shlex
import sys
from pathlib import PurePath

from csiray import storage
from csiray.cli import main
from csiray.cluster.session import is_uploaded

_RUNS_VARIABLE = "CSIRAY_RUNS"
_QUICK = "_quick"
# A URI can hold `=` too, but only after `://`.
_OPTION_OR_OVERRIDE = re.compile(r"-|[^/=]*=")


def run_job(default_config: str) -> None:
    """`csiray run` on the script's arguments, with a config and a run folder where they give none."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--out")
    given, arguments = parser.parse_known_args()
    config = arguments.pop(0) if arguments and not _OPTION_OR_OVERRIDE.match(arguments[0]) else default_config
    out = given.out or storage.join(os.environ.get(_RUNS_VARIABLE) or "runs", PurePath(config.partition("?")[0]).stem)
    if not storage.is_uri(out) and is_uploaded(storage.absolute(out)) and "--dry-run" not in arguments:
        print(
            f"csiray: {out} is inside the job's uploaded folder, which Ray deletes. "
            f"Give --out a URI or an absolute path, or set {_RUNS_VARIABLE} on the cluster.",
            file=sys.stderr,
        )
        sys.exit(2)
    if config.endswith(_QUICK):
        full = shlex.join(["ray", "job", "submit", "--", os.path.relpath(sys.argv[0]), config.removesuffix(_QUICK)])
        print(f"This is the quick size, {config}. The full size takes GPU-days: {full}", flush=True)
    sys.argv[1:] = ["run", config, *arguments, "--out", out]
    main()
