"""The process's one Spark session, in local mode or under spark-submit."""

import os
import re
import shlex
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from metaindex.conf_files import conf_path, read_settings
from metaindex.errors import SetupError
from metaindex.pipeline.spark.jars import needed_jars, spark_home
from metaindex.pipeline.spark.java import find_java

CANCEL_SECONDS = 5
PARTITIONS = "spark.sql.shuffle.partitions"

_starting = threading.Lock()


def spark_session(*uris: str) -> SparkSession:
    """Starts Spark, or returns the running session. Pass the places it must reach, if remote."""
    with _starting:
        with suppress(PySparkRuntimeError):
            return SparkSession.active()
        settings = read_settings(conf_path("spark.conf"))
        on_interrupt = signal.getsignal(signal.SIGINT)
        # SparkConf is empty until this process has a JVM.
        if "PYSPARK_GATEWAY_PORT" not in os.environ and not SparkConf().contains("spark.master"):
            _launch(settings | _own_settings(s3=any(uri.startswith("s3a:") for uri in uris)))
        unset = {k: v for k, v in settings.items() if SparkContext.getSystemProperty(k) is None}
        spark = SparkSession.builder.config(map=dict(unset)).getOrCreate()
        if threading.current_thread() is threading.main_thread():
            _cancel_jobs_before(on_interrupt, spark.sparkContext)
        if is_local(spark) and not SparkConf().contains(PARTITIONS):
            # Adaptive execution merges small partitions, so this is an upper limit.
            spark.conf.set(PARTITIONS, 4 * spark.sparkContext.defaultParallelism)
        return spark


def _cancel_jobs_before(on_interrupt: Any, context: SparkContext) -> None:
    """PySpark's own handler of Ctrl-C fails, since it uses the connection that was interrupted."""

    def cancel() -> None:
        with suppress(Py4JError, OSError):
            context.cancelAllJobs()

    def handle(number: int, frame: object) -> None:
        # Each thread has its own connection to the JVM.
        canceller = threading.Thread(target=cancel, daemon=True)
        canceller.start()
        canceller.join(CANCEL_SECONDS)
        on_interrupt(number, frame)

    if on_interrupt is not None:
        signal.signal(signal.SIGINT, handle if callable(on_interrupt) else on_interrupt)


def is_local(spark: SparkSession) -> bool:
    """Whether tasks run inside the driver, and so see its disk."""
    return _is_local_master(spark.sparkContext.master or "")


def _is_local_master(master: str) -> bool:
    return master == "local" or master.startswith("local[")


def _own_settings(s3: bool) -> dict[str, str]:
    """What spark-submit.sh would have set."""
    find_java()
    master, jars = os.environ.get("METAINDEX_MASTER") or "local[*]", needed_jars(s3)
    settings = {"spark.master": master, "spark.app.name": "metaindex"}
    settings["spark.driver.extraClassPath"] = os.pathsep.join(map(str, jars))
    if _is_local_master(master):
        settings |= read_settings(conf_path("spark-local.conf"))
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    else:
        settings["spark.jars"] = ",".join(jar.as_uri() for jar in jars)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if chosen := os.environ.get("METAINDEX_SPARK_CONF"):
        settings |= read_settings(Path(chosen))
    logging = shlex.quote(f"-Dlog4j2.configurationFile={conf_path('log4j2.properties').as_uri()}")
    options = settings.get("spark.driver.defaultJavaOptions", "")
    if re.search(r"\+Use\w+GC\b", settings.get("spark.driver.extraJavaOptions", "")):
        # The JVM refuses to start with two garbage collectors.
        options = options.replace("-XX:+UseParallelGC", "")
    return settings | {"spark.driver.defaultJavaOptions": f"{logging} {options}"}


def _launch(settings: dict[str, str]) -> None:
    """Starts a SparkContext in a JVM whose output goes to the log, not to the user."""
    # Spark's scripts otherwise look for their home with whichever Python is first on the path.
    os.environ["SPARK_HOME"] = str(spark_home())
    arguments = os.environ.get("PYSPARK_SUBMIT_ARGS", "pyspark-shell")
    # In a file, since a command line would show any keys among them to every user.
    with _open_log() as log, tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        lines = (f"{key}={value}".replace("\\", "\\\\") for key, value in settings.items())
        print(*lines, sep="\n", file=file, flush=True)
        os.environ["PYSPARK_SUBMIT_ARGS"] = (
            f"--properties-file {shlex.quote(file.name)} {arguments}"
        )
        try:
            gateway = launch_gateway(popen_kwargs={"stdout": log, "stderr": log})
        except PySparkRuntimeError:
            log.seek(0)
            said = " ".join(log.read().decode(errors="replace").strip().splitlines()[:3])
            raise SetupError(f"Spark did not start: {said}") from None
        finally:
            os.environ["PYSPARK_SUBMIT_ARGS"] = arguments
    SparkContext(gateway=gateway)


def _open_log() -> IO[bytes]:
    kept = os.environ.get("METAINDEX_SPARK_LOG")
    try:
        return Path(kept).open("w+b") if kept else tempfile.TemporaryFile()
    except OSError as error:
        raise SetupError(f"METAINDEX_SPARK_LOG: {kept}: {error.strerror}") from None
