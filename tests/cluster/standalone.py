"""A real standalone Spark cluster and a real S3 server, all on loopback."""

import json
from contextlib import suppress

import psutil
from deltalake import DeltaTable
from pyarrow.fs import FileSelector, S3FileSystem

from metaindex.pipeline.spark.jars import spark_home
from metaindex.workspace.s3 import Access
from tests.cluster import (
    HOST,
    SHORT_LIVED_JVM,
    Cluster,
    family,
    free_ports,
    is_listening,
    wait_for,
)

BUCKET, KEY, SECRET = "bucket", "test-key", "test-secret"
SETTINGS = """
spark.sql.codegen.factoryMode FALLBACK
spark.sql.subexpressionElimination.enabled true
spark.hadoop.fs.s3a.endpoint {endpoint}
spark.hadoop.fs.s3a.endpoint.region us-east-1
spark.hadoop.fs.s3a.path.style.access true
spark.hadoop.fs.s3a.access.key {key}
spark.hadoop.fs.s3a.secret.key {secret}
spark.hadoop.fs.s3a.aws.credentials.provider org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider
"""


class Standalone(Cluster):
    def start(self, weed, with_spark=True):
        self._start_s3(weed)
        if with_spark:
            self._start_spark()
        wait_for(self._make_bucket, "S3")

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
        found = []
        for child in (child for worker in self.workers for child in family(worker)[1:]):
            with suppress(psutil.NoSuchProcess):
                found += [child.pid] * (child.name() == "java")
        return found

    def _start_s3(self, weed):
        identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
        identity["actions"] = ["Admin", "Read", "Write", "List"]
        (keys := self.folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
        (data := self.folder / "s3").mkdir()
        names = [f"{s}.port{g}" for s in ("master", "volume", "filer", "s3") for g in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        command = [weed, "server", f"-dir={data}", f"-ip={HOST}", f"-ip.bind={HOST}", "-s3"]
        command += [f"-{name}={port}" for name, port in ports.items()]
        command += ["-volume.max=50", "-master.volumeSizeLimitMB=64", "-master.telemetry=false"]
        self.spawn("s3", [*command, "-s3.port.iceberg=0", f"-s3.config={keys}"])
        self.s3_port, endpoint = ports["s3.port"], f"http://{HOST}:{ports['s3.port']}"
        self.access = Access(KEY, SECRET, None, endpoint, "us-east-1")
        self.s3 = S3FileSystem(
            access_key=KEY, secret_key=SECRET, endpoint_override=endpoint, region="us-east-1",
            allow_bucket_creation=True,
        )  # fmt: skip
        self.configure(SETTINGS.format(endpoint=endpoint, key=KEY, secret=SECRET))

    def _make_bucket(self):
        if is_listening(self.s3_port):
            with suppress(OSError):
                self.s3.create_dir(BUCKET)
                return True
        return False

    def _start_spark(self):
        home = spark_home()
        variables = {"SPARK_HOME": str(home), "SPARK_DAEMON_JAVA_OPTS": SHORT_LIVED_JVM}
        variables |= {"METAINDEX_NODE_PYTHON": str(self.node_python), "SPARK_SCALA_VERSION": "2.13"}
        variables["SPARK_DAEMON_JAVA_OPTS"] += " -Dspark.master.rest.enabled=false"
        port, *pages = free_ports(4)
        self.master = f"spark://{HOST}:{port}"

        def daemon(kind, *arguments):
            name = f"org.apache.spark.deploy.{kind.lower()}.{kind}"
            own = ["--host", HOST, "--webui-port", pages.pop()]
            return [home / "bin" / "spark-class", name, *own, *arguments]

        self.spawn("master", daemon("Master", "--port", port), **variables)
        wait_for(lambda: is_listening(port), "the master")
        self.workers = []
        for name in ("worker-1", "worker-2"):
            command = daemon("Worker", "-c", 1, "-m", "1g", "-d", self.folder / name, self.master)
            local = {"SPARK_LOCAL_DIRS": str(self.folder / f"{name}-local")}
            self.workers.append(self.spawn_node(name, command, **variables, **local))
