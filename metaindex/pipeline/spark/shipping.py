"""Gets files to each executor once, where its workers can memory-map them.

An executor that joins later fetches every file that was ever sent, and fails if one is gone. So
whatever has been sent stays until this process ends.
"""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from pyspark import SparkFiles

from metaindex.pipeline.spark.hadoop import HadoopFiles
from metaindex.pipeline.spark.session import is_local, spark_session
from metaindex.workspace import storage

_sent: set[str] = set()


@cache
def lasting_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="metaindex-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def ship(path: Path) -> str:
    """A handle for `local_file`, to a file of this machine. Its name must stand for its content."""
    if is_local(spark_session()):
        return str(path)
    if not (kept := lasting_folder() / path.name).exists():
        shutil.copyfile(path, kept)
    spark_session().sparkContext.addFile(kept.as_uri())
    return kept.name


def ship_stored(uri: str) -> str:
    """As `ship`, for a file of the workspace, which executors fetch for themselves."""
    if local := storage.local_path(uri):
        return str(local)
    name = uri.rsplit("/", 1)[-1]
    if uri not in _sent:
        _sent.add(uri)
        spark_session().sparkContext.addFile(HadoopFiles(uri).qualified(uri).toUri().toString())
        if not is_local(spark_session()):
            # Spark fetches a copy for the driver too, which has no use for it.
            local_file(name).unlink(missing_ok=True)
    return name


def discard(folder: str) -> None:
    if any(uri.startswith(f"{folder}/") for uri in _sent):
        atexit.register(HadoopFiles(folder).delete_dir, folder)
    else:
        storage.delete(folder)


def local_file(handle: str) -> Path:
    """On an executor, the file that was sent."""
    return Path(SparkFiles.getRootDirectory(), handle)
