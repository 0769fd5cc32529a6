"""A real standalone Spark cluster and a real S3 server, all on loopback."""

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

import pyspark
from deltalake import DeltaTable
from pyarrow.fs import FileSelector, S3FileSystem

from metaindex.pipeline.spark.jars import busiest_jars, needed_jars
from metaindex.workspace.s3 import Access

CHECKOUT = Path(__file__).parents[1]
MEMORY = Path("/dev/shm")
HOST, BUCKET, KEY, SECRET = "127.0.0.1", "bucket", "test-key", "test-secret"
# The tests' own interpreter, outside the environment that has metaindex.
BARE_PYTHON = [sys._base_executable, "-S"]
SHORT_LIVED_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    " -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
TOGETHER = """
import json, runpy, sys
jobs, commands = sys.argv[1:]
for sys.argv in json.loads(commands):
    try:
        runpy.run_path(f"{jobs}/{sys.argv[0]}.py", run_name="__main__")
    except SystemExit as end:
        assert not end.code
"""
SETTINGS = """
spark.driver.host {host}
spark.driver.bindAddress {host}
spark.ui.enabled false
spark.driver.memory 1g
spark.executor.memory 1g
spark.driver.extraJavaOptions {jvm}
spark.executor.extraJavaOptions {jvm}
spark.driver.extraClassPath {first}
spark.executor.extraClassPath {first}
spark.sql.shuffle.partitions 2
spark.sql.adaptive.enabled false
spark.sql.codegen.wholeStage false
spark.databricks.delta.snapshotPartitions 1
spark.hadoop.fs.s3a.endpoint {endpoint}
spark.hadoop.fs.s3a.endpoint.region us-east-1
spark.hadoop.fs.s3a.path.style.access true
spark.hadoop.fs.s3a.access.key {key}
spark.hadoop.fs.s3a.secret.key {secret}
spark.hadoop.fs.s3a.aws.credentials.provider org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider
"""


def wait_for(condition, what, seconds=200):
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


def kill_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Cluster(ExitStack):
    """Where the system allows, workers cannot see the driver's folder or the package's code."""

    def __init__(self, weed):
        super().__init__()
        # Each executor unpacks over a gigabyte, which is far quicker in memory.
        is_roomy = MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 16 << 30
        is_roomy = is_roomy and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC
        folder = Path(self.enter_context(TemporaryDirectory(dir=MEMORY if is_roomy else None)))
        self.folder, self.weed, self.driver = folder, weed, folder / "driver"
        (self.driver / "tmp").mkdir(parents=True)
        kept = ("PATH", "HOME", "JAVA_HOME", "LANG")
        self.environment = {name: os.environ[name] for name in kept if name in os.environ}
        # With another choice of BLAS kernels, the networks would round differently.
        self.environment |= {n: v for n, v in os.environ.items() if n.startswith("OPENBLAS_")}
        self.environment |= {"SPARK_LOCAL_IP": HOST, "AWS_EC2_METADATA_DISABLED": "true"}

    def start(self):
        self._start_s3()
        self._start_spark()
        wait_for(self._make_bucket, "S3")

    def spawn(self, name, command, **variables):
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                list(map(str, command)), cwd=self.folder, env=self.environment | variables,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True,
            )  # fmt: skip
        self.callback(kill_group, process)
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def driver_variables(self):
        return {
            "METAINDEX_PYTHON": sys.executable,
            "METAINDEX_SPARK_CONF": str(self.driver / "spark.conf"),
            "METAINDEX_CACHE": str(self.driver / "cache"),
            "SPARK_LOCAL_DIRS": str(self.driver / "tmp"),
            "TMPDIR": str(self.driver / "tmp"),
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        }

    def submit(self, job, *arguments, name=None):
        command = [CHECKOUT / "spark-submit.sh", "--master", self.master, job, *arguments]
        return self.spawn(name or job, command, **self.driver_variables())

    def submit_together(self, *commands):
        """Runs the scripts of several jobs in one application, to pay for one start."""
        (script := self.driver / "together.py").write_text(TOGETHER)
        return self.submit(script, CHECKOUT / "jobs", json.dumps(commands), name="together")

    def upload(self, file, key):
        with self.s3.open_output_stream(f"{BUCKET}/{key}", compression=None) as stream:
            stream.write(file.read_bytes())

    def keys(self, prefix):
        found = self.s3.get_file_info(FileSelector(f"{BUCKET}/{prefix}", True, recursive=True))
        return [entry.path for entry in found if entry.is_file]

    def rows(self, workspace, table):
        options = self.access.delta_options()
        found = DeltaTable(f"{workspace}/tables/{table.name}", storage_options=options)
        rows = found.to_pyarrow_table().to_pylist()
        return sorted(rows, key=lambda row: [row[name] for name in table.key])

    def executors(self):
        """The ids of the processes that this cluster's workers have started."""
        tasks = [task for w in self.workers for task in Path(f"/proc/{w.pid}/task").iterdir()]
        children = [int(pid) for task in tasks for pid in (task / "children").read_text().split()]
        return [pid for pid in children if Path(f"/proc/{pid}/comm").read_text() == "java\n"]

    def _start_s3(self):
        identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
        identity["actions"] = ["Admin", "Read", "Write", "List"]
        (keys := self.folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
        (data := self.folder / "s3").mkdir()
        names = [f"{s}.port{g}" for s in ("master", "volume", "filer", "s3") for g in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        command = [self.weed, "server", f"-dir={data}", f"-ip={HOST}", f"-ip.bind={HOST}", "-s3"]
        command += [f"-{name}={port}" for name, port in ports.items()]
        command += ["-volume.max=50", "-master.volumeSizeLimitMB=64", "-master.telemetry=false"]
        self.spawn("s3", [*command, "-s3.port.iceberg=0", f"-s3.config={keys}"])
        self.s3_port, endpoint = ports["s3.port"], f"http://{HOST}:{ports['s3.port']}"
        self.access = Access(KEY, SECRET, None, endpoint, "us-east-1")
        self.s3 = S3FileSystem(
            access_key=KEY, secret_key=SECRET, endpoint_override=endpoint, region="us-east-1",
            allow_bucket_creation=True,
        )  # fmt: skip
        values = {"host": HOST, "jvm": SHORT_LIVED_JVM, "key": KEY, "secret": SECRET}
        values["first"] = ":".join(map(str, busiest_jars()))
        (self.driver / "spark.conf").write_text(SETTINGS.format(endpoint=endpoint, **values))
        (self.driver / "cache").mkdir()
        (self.driver / "cache" / "jars").symlink_to(needed_jars(s3=True)[0].parents[1])

    def _make_bucket(self):
        if is_listening(self.s3_port):
            with suppress(OSError):
                self.s3.create_dir(BUCKET)
                return True
        return False

    def _start_spark(self):
        home = Path(pyspark.__file__).parent
        (python := self.folder / "python").write_text(
            f'#!/bin/sh\nexec {" ".join(BARE_PYTHON)} "$@"\n'
        )
        python.chmod(0o755)
        variables = {"SPARK_HOME": str(home), "SPARK_DAEMON_JAVA_OPTS": SHORT_LIVED_JVM}
        variables |= {"METAINDEX_NODE_PYTHON": str(python), "SPARK_SCALA_VERSION": "2.13"}
        variables["SPARK_DAEMON_JAVA_OPTS"] += " -Dspark.master.rest.enabled=false"
        port, *pages = free_ports(4)
        self.master = f"spark://{HOST}:{port}"

        def daemon(kind, *arguments):
            name = f"org.apache.spark.deploy.{kind.lower()}.{kind}"
            own = ["--host", HOST, "--webui-port", pages.pop()]
            return [home / "bin" / "spark-class", name, *own, *arguments]

        self.spawn("master", daemon("Master", "--port", port), **variables)
        wait_for(lambda: is_listening(port), "the master")
        hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
        apart = ["unshare", "--mount", "sh", "-c", hide, "sh", self.driver, CHECKOUT / "metaindex"]
        if subprocess.run([*apart, "true"], capture_output=True).returncode:
            apart = []
        self.workers = []
        for name in ("worker-1", "worker-2"):
            command = daemon("Worker", "-c", 1, "-m", "1g", "-d", self.folder / name, self.master)
            local = {"SPARK_LOCAL_DIRS": str(self.folder / f"{name}-local")}
            self.workers.append(self.spawn(name, [*apart, *command], **variables, **local))
