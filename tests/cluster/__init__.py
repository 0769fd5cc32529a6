"""Real clusters on loopback, and what both kinds need: processes that end, and a way to submit."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from metaindex.cache import cache_dir
from metaindex.pipeline.spark.jars import needed_jars

CHECKOUT = Path(__file__).parents[2]
MEMORY = Path("/dev/shm")
HOST = "127.0.0.1"
PATIENCE_SECONDS = 900
# The tests' own interpreter, outside the environment that has metaindex.
BARE_PYTHON = [sys._base_executable, "-S"]
SHORT_LIVED_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    " -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
TOGETHER = """
import runpy, sys
for sys.argv in {commands}:
    try:
        runpy.run_path(f"{jobs}/{{sys.argv[0]}}.py", run_name="__main__")
    except SystemExit as end:
        assert not end.code
"""
SETTINGS = f"""
{(CHECKOUT / "tests/spark.conf").read_text()}
spark.driver.host {HOST}
spark.driver.bindAddress {HOST}
spark.ui.enabled false
spark.driver.memory 1g
spark.executor.memory 1g
spark.driver.extraJavaOptions {SHORT_LIVED_JVM}
spark.executor.extraJavaOptions {SHORT_LIVED_JVM}
spark.databricks.delta.snapshotPartitions 1
"""


def wait_for(condition, what, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.2)
    return result


def free_ports(count):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def family(process):
    """A process and its descendants. YARN starts each container in a session of its own."""
    with suppress(psutil.NoSuchProcess):
        if process.poll() is None:
            return [first := psutil.Process(process.pid), *first.children(recursive=True)]
    return []


def kill_group(process):
    for member in family(process):
        with suppress(psutil.NoSuchProcess):
            member.kill()
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Cluster(ExitStack):
    """Where the system allows, nodes cannot see the driver's folder or the package's code."""

    def __init__(self):
        super().__init__()
        # Each executor unpacks over a gigabyte, which is far quicker in memory.
        is_roomy = MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 16 << 30
        is_roomy = is_roomy and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC
        self.folder = Path(self.enter_context(TemporaryDirectory(dir=MEMORY if is_roomy else None)))
        self.driver = self.folder / "driver"
        (self.driver / "tmp").mkdir(parents=True)
        (self.driver / "cache").mkdir()
        (self.driver / "cache" / "jars").symlink_to(needed_jars()[0].parents[1])
        # The packed environment is kept from one cluster to the next.
        (environments := cache_dir() / "environments").mkdir(exist_ok=True)
        (self.driver / "cache" / "environments").symlink_to(environments)
        kept = ("PATH", "HOME", "JAVA_HOME", "LANG")
        self.environment = {name: os.environ[name] for name in kept if name in os.environ}
        # With another choice of BLAS kernels, the networks would round differently.
        self.environment |= {n: v for n, v in os.environ.items() if n.startswith("OPENBLAS_")}
        self.environment |= {"SPARK_LOCAL_IP": HOST, "AWS_EC2_METADATA_DISABLED": "true"}
        self.driver_variables = {
            "METAINDEX_PYTHON": sys.executable,
            "METAINDEX_SPARK_CONF": str(self.driver / "spark.conf"),
            "METAINDEX_CACHE": str(self.driver / "cache"),
            "SPARK_LOCAL_DIRS": str(self.driver / "tmp"),
            "TMPDIR": str(self.driver / "tmp"),
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        }
        self.node_python = self.folder / "python"
        self.node_python.write_text(f'#!/bin/sh\nexec {" ".join(BARE_PYTHON)} "$@"\n')
        self.node_python.chmod(0o755)

    def configure(self, settings):
        (self.driver / "spark.conf").write_text(SETTINGS + settings)

    def spawn(self, name, command, **variables):
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                list(map(str, command)), cwd=self.folder, env=self.environment | variables,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True,
            )  # fmt: skip
        self.callback(kill_group, process)
        return process

    def spawn_node(self, name, command, **variables):
        hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
        apart = ["unshare", "--mount", "sh", "-c", hide, "sh", self.driver, CHECKOUT / "metaindex"]
        if subprocess.run([*apart, "true"], capture_output=True).returncode:
            apart = []
        return self.spawn(name, [*apart, *command], **variables)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def submit(self, *arguments, name):
        command = [CHECKOUT / "spark-submit.sh", "--master", self.master, *arguments]
        return self.spawn(name, command, **self.driver_variables)

    def submit_together(self, *commands, options=()):
        """Runs the scripts of several jobs in one application, to pay for one start."""
        script = self.driver / "together.py"
        script.write_text(TOGETHER.format(jobs=CHECKOUT / "jobs", commands=commands))
        # The arguments only tell spark-submit.sh which connectors to send.
        return self.submit(*options, script, *commands[0], name="together")

    def finish(self, job, name="together"):
        """Waits for a job to succeed, and gives what it printed."""
        with suppress(subprocess.TimeoutExpired):
            job.wait(PATIENCE_SECONDS)
        print(log := self.log(name))
        assert job.returncode == 0
        return log

    def suggested(self, workspace, text, **variables):
        """The UIs that `metaindex suggest` prints on the submitting machine."""
        command = [sys.executable, "-m", "metaindex", "suggest", "-w", workspace, "--json"]
        environment = self.environment | self.driver_variables | variables
        said = subprocess.run(
            [*command, "--text", text], env=environment, capture_output=True, text=True
        )
        assert said.returncode == 0, said.stderr
        return {heading["ui"] for heading in json.loads(said.stdout)["headings"]}
