"""Commands as a user runs them: timed to their end, or kept running as a server."""

import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

CSIRAY = str(Path(sys.executable).with_name("csiray"))
_LOOK_EVERY_S = 0.25


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    """Of the largest process."""
    worker_peak_mb: float
    """Of the largest of Ray's workers."""


def run(*command: object) -> Cost:
    """Linux keeps each process's peak of resident memory, which is read while the process lives."""
    peaks_mb, ended = {False: 0.0, True: 0.0}, threading.Event()

    def watch(process: psutil.Process) -> None:
        pause_s = 0.01
        while not ended.wait(pause_s := min(1.1 * pause_s, _LOOK_EVERY_S)):
            with suppress(psutil.NoSuchProcess):
                for member in (process, *(process.children(recursive=True) if pause_s == _LOOK_EVERY_S else ())):
                    with suppress(OSError, TypeError):
                        status = Path(f"/proc/{member.pid}/status").read_text()
                        is_worker, peak_kib = status.startswith("Name:\tray::"), re.search(r"VmHWM:\s*(\d+)", status)[1]
                        peaks_mb[is_worker] = max(peaks_mb[is_worker], int(peak_kib) * 1024 / 1e6)

    with tempfile.TemporaryFile("w+") as log:
        started_s = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=log)
        threading.Thread(target=watch, args=[psutil.Process(process.pid)], daemon=True).start()
        status, seconds = process.wait(), time.perf_counter() - started_s
        ended.set()
        if status:
            log.seek(0)
            raise RuntimeError(f"{' '.join(process.args[:8])} ended with status {status}:\n{log.read()}")
    return Cost(seconds, max(peaks_mb.values()), peaks_mb[True])


@contextmanager
def running(command: Sequence[str], **options: Any) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """A server that prints its URL when it is ready."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            assert process.stdout is not None
            line = process.stdout.readline()
            if "http://127.0.0.1:" not in line:
                raise RuntimeError(f"{command[0]} did not start on loopback: {line}")
            yield process, line.split()[-1]
        finally:
            process.terminate()
