"""Real servers on loopback, for the tests that need them."""

import os
import random
import shutil
import socket
import subprocess
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
from pyarrow import fs

# Above the ports of Ray's workers, and below those that the kernel may give to any connection before a server starts.
_PORTS = random.SystemRandom().sample(range(20_000, 32_768), 1000)

plain_ray = pytest.mark.skipif(
    os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0",
    reason="a plain Ray cluster reaches beyond loopback; run this in a network namespace with that variable at 0",
)


def missing(reason):
    """Skip the test, except under CI, which has to provide everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name, package):
    return shutil.which(name) or missing(f"`{name}` is not on PATH; conda-forge has it in `{package}`")


def free_ports(count):
    ports = []
    while len(ports) < count:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := _PORTS.pop())):
            ports.append(port)
    return ports


def wait_for(attempt, server, log, seconds=120):
    """The first true answer of `attempt`, which may raise `OSError` while the process `server` starts."""
    deadline, last = time.monotonic() + seconds, None
    while server.poll() is None and time.monotonic() < deadline:
        try:
            if last := attempt():
                return last
        except OSError as error:
            last = error
        time.sleep(0.2)
    raise AssertionError(f"{server.args[0]} is not ready: {last}\n{log.read_text()[-4000:]}")


class Seaweed:
    """SeaweedFS as an S3 server that checks signatures. It can be stopped, and started again with its data.

    For 15 s after each start it holds writes back, while it waits for volume servers that might yet join.
    """

    def __init__(self, folder):
        self.folder = folder
        self.environment = {
            "AWS_ACCESS_KEY_ID": uuid.uuid4().hex,
            "AWS_SECRET_ACCESS_KEY": uuid.uuid4().hex,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.port = self.ports["s3.port"]

    def uri(self, folder):
        return f"s3://lab/{folder}?endpoint_override=127.0.0.1:{self.port}&scheme=http&region=us-east-1"

    def start(self):
        command = [program("weed", "seaweedfs"), "server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-master.telemetry=false", "-s3.port.iceberg=0", "-volume.preStopSeconds=0"]
        command += ["-master.volumeSizeLimitMB=1024"]
        command += ["-volume.max=32", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
        command += [f"-{name}={port}" for name, port in self.ports.items()]
        log = self.folder / "weed.log"
        with log.open("a") as output:
            environment = os.environ | self.environment
            self.server = subprocess.Popen(command, cwd=self.folder, env=environment, stdout=output, stderr=output)
        wait_for(self._accepts_a_file, self.server, log)

    def stop(self):
        self.server.kill()
        self.server.wait()
        for port in self.ports.values():
            for left in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                left.unlink()

    def _accepts_a_file(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        store = fs.S3FileSystem(
            access_key=self.environment["AWS_ACCESS_KEY_ID"],
            secret_key=self.environment["AWS_SECRET_ACCESS_KEY"],
            endpoint_override=f"http://127.0.0.1:{self.port}",
            region="us-east-1",
            allow_bucket_creation=True,
        )
        store.create_dir("lab")
        with store.open_output_stream("lab/ready") as file:
            file.write(b"yes")
        return True
