"""The process's one Spark session, in local mode or under spark-submit."""

import os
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
from metaindex.pipeline.spark.jars import busiest_jars, needed_jars
from metaindex.pipeline.spark.java import find_java

Settings = dict[str, str]

CANCEL_SECONDS = 5

_starting = threading.Lock()


def spark_session(*uris: str) -> SparkSession:
    """Starts Spark, or returns the running session. Pass the places it must reach, if remote."""
    with _starting:
        return SparkSession._instantiatedSession or _start(uris)


def _start(uris: tuple[str, ...]) -> SparkSession:
    settings = read_settings(conf_path("spark.conf"))
    if SparkContext._gateway is None and "PYSPARK_GATEWAY_PORT" not in os.environ:
        _start_jvm(settings, s3=any(uri.startswith("s3a:") for uri in uris))
    SparkContext._ensure_initialized()
    conf = SparkConf()
    # spark-submit names the application after its script, so this applies only without it.
    for key, value in (settings | {"spark.app.name": "metaindex"}).items():
        conf.setIfMissing(key, value)
    on_interrupt = signal.getsignal(signal.SIGINT)
    context = SparkContext.getOrCreate(conf)
    if threading.current_thread() is threading.main_thread():
        _cancel_jobs_before(on_interrupt, context)
    spark = SparkSession.builder.config(conf=conf).getOrCreate()
    if is_local(spark) and not conf.contains("spark.sql.shuffle.partitions"):
        # Adaptive execution merges small partitions, so this is an upper limit.
        spark.conf.set("spark.sql.shuffle.partitions", 4 * spark.sparkContext.defaultParallelism)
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


def _start_jvm(common: Settings, s3: bool) -> None:
    find_java()
    master = os.environ.get("METAINDEX_MASTER") or "local[*]"
    jars = [str(jar) for jar in needed_jars(s3)]
    settings = common | {"spark.master": master, "spark.app.name": "metaindex"}
    settings["spark.driver.extraClassPath"] = os.pathsep.join([*map(str, busiest_jars()), *jars])
    if _is_local_master(master):
        settings |= read_settings(conf_path("spark-local.conf"))
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        os.environ["PYSPARK_PYTHON"] = sys.executable
    else:
        settings["spark.jars"] = ",".join(Path(jar).as_uri() for jar in jars)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    # Spark's scripts otherwise look for their home with whichever Python is first on the path.
    os.environ.setdefault("SPARK_HOME", str(Path(sys.modules["pyspark"].__path__[0])))
    if chosen := os.environ.get("METAINDEX_SPARK_CONF"):
        settings |= read_settings(Path(chosen))
    logging = shlex.quote(f"-Dlog4j2.configurationFile={conf_path('log4j2.properties').as_uri()}")
    options = settings.get("spark.driver.defaultJavaOptions", "")
    settings["spark.driver.defaultJavaOptions"] = f"{logging} {options}"
    _launch(settings)


def _launch(settings: Settings) -> None:
    with _open_log() as log:
        # In a file, since a command line would show any keys among them to every user.
        with tempfile.NamedTemporaryFile("w", suffix=".conf", encoding="utf-8") as properties:
            for key, value in settings.items():
                escaped = value.replace("\\", "\\\\")
                print(f"{key}={escaped}", file=properties, flush=True)
            arguments = os.environ.get("PYSPARK_SUBMIT_ARGS", "pyspark-shell")
            own = f"--properties-file {shlex.quote(properties.name)}"
            os.environ["PYSPARK_SUBMIT_ARGS"] = f"{own} {arguments}"
            try:
                gateway = launch_gateway(popen_kwargs={"stdout": log, "stderr": log})
            except PySparkRuntimeError:
                log.seek(0)
                said = " ".join(log.read().decode(errors="replace").strip().splitlines()[:3])
                raise SetupError(f"Spark did not start: {said}") from None
            finally:
                os.environ["PYSPARK_SUBMIT_ARGS"] = arguments
        SparkContext._ensure_initialized(gateway=gateway)


def _open_log() -> IO[bytes]:
    kept = os.environ.get("METAINDEX_SPARK_LOG")
    try:
        return Path(kept).open("w+b") if kept else tempfile.TemporaryFile()
    except OSError as error:
        raise SetupError(f"METAINDEX_SPARK_LOG: {kept}: {error.strerror}") from None
