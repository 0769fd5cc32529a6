import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from metaindex.errors import InputError, SetupError, WorkspaceError
from metaindex.formats.citations.record import Citation
from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.runs import job
from metaindex.pipeline.spark import files
from metaindex.pipeline.spark.failures import SparkError
from metaindex.pipeline.spark.jars import needed_jars
from metaindex.pipeline.spark.java import find_java
from metaindex.pipeline.spark.tables import SchemaMismatchError, append, frame_of, read
from metaindex.workspace import locks, storage
from metaindex.workspace.locks import WorkspaceBusyError, writer_lock
from metaindex.workspace.tables import CITATIONS, REJECTS, RUNS
from metaindex.workspace.workspace import SCRATCH, Workspace
from tests.invented import write_mesh, write_pubmed


@pytest.fixture
def remote(spark, tmp_path):
    """tmp_path under a URI that only Hadoop can open, as with S3 or HDFS."""
    host = f"m{abs(hash(tmp_path))}"
    settings = spark.sparkContext._jsc.hadoopConfiguration()
    settings.set(f"fs.viewfs.mounttable.{host}.link./data", tmp_path.as_uri())
    return f"viewfs://{host}/data"


def is_refused_in_another_thread(uri):
    def lock():
        with writer_lock(uri):
            pass

    with ThreadPoolExecutor(1) as other:
        return isinstance(other.submit(lock).exception(), WorkspaceBusyError)


def test_open_says_what_is_wrong(tmp_path):
    with pytest.raises(WorkspaceError, match="not a workspace"):
        Workspace.open(tmp_path)
    stamp = tmp_path / "workspace.json"
    stamp.write_text(json.dumps({"format": 99}))
    with pytest.raises(WorkspaceError, match="newer metaindex"):
        Workspace.open(tmp_path, create=True)
    with pytest.raises(WorkspaceError, match="cannot be a workspace"):
        Workspace.open(stamp, create=True)
    stamp.write_text("[]")
    with pytest.raises(WorkspaceError, match="damaged"):
        Workspace.open(tmp_path)


def test_every_mismatch_is_in_one_error(spark, tmp_path):
    workspace = Workspace.open(tmp_path, create=True)
    frame = read(workspace, REJECTS).drop("reason", "line").selectExpr("*", "'1' line", "1 extra")
    faults = "reason is missing; extra is not declared; line is string, not bigint"
    with pytest.raises(SchemaMismatchError, match=faults):
        append(workspace, REJECTS, frame)
    assert not workspace.has(REJECTS)


def test_jobs_nest_and_record_failure(spark, tmp_path):
    workspace = Workspace.open(tmp_path, create=True)
    kept, left = tmp_path / "scratch", tmp_path / SCRATCH
    for folder in (kept, left):
        folder.mkdir()
    with pytest.raises(InputError), job(workspace, "outer"):
        assert (kept.exists(), left.exists()) == (True, False)
        with job(Workspace.open(tmp_path), "inner") as run:
            run.counts["newts"] = 3
        assert is_refused_in_another_thread(workspace.uri)
        raise InputError("no newts")
    runs = {row.job: (row.counts, row.error) for row in read(workspace, RUNS).collect()}
    assert runs == {"inner": ({"newts": 3}, None), "outer": ({}, "no newts")}


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (OSError(28, "No space left on device"), "No space left on device: free some space and "),
        (MemoryError("Unable to allocate 3 GiB"), "MemoryError: Unable to allocate 3 GiB: give "),
    ],
)
def test_a_full_disk_or_memory_on_an_executor_is_one_line(spark, tmp_path, error, line):
    def fill(_):
        raise error

    with pytest.raises(SparkError) as failure, job(Workspace.open(tmp_path, create=True), "full"):
        spark.range(1, numPartitions=1).mapInArrow(fill, "id long").collect()
    assert str(failure.value).startswith(line) and "\n" not in str(failure.value)


def test_a_second_writer_is_refused_until_the_first_is_killed(tmp_path):
    workspace = Workspace.open(tmp_path, create=True)
    script = (
        "import sys; from metaindex.workspace.locks import writer_lock\n"
        "with writer_lock(sys.argv[1]): print('held', flush=True); input()"
    )
    command = [sys.executable, "-c", script, workspace.uri]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline() == b"held\n"
        with pytest.raises(WorkspaceBusyError) as refusal, job(workspace, "second"):
            pass
        first.kill()
    assert refusal.value.exit_code == 75
    with writer_lock(workspace.uri):
        pass


def test_a_lease_refuses_while_renewed_and_lapses_when_not(remote, tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 0.2)
    with writer_lock(remote):
        assert is_refused_in_another_thread(remote)
    crashed = tmp_path / "writer-leases" / "crashed"
    crashed.touch()
    os.utime(crashed, (0, time.time() - locks.EXPIRY_SECONDS + 0.5))
    with writer_lock(remote):
        assert not crashed.exists()
        locks.check_lock(remote)
        monkeypatch.setattr(locks, "GIVE_UP_SECONDS", 0)
        with pytest.raises(WorkspaceBusyError, match="lost its lock"):
            locks.check_lock(remote)
    assert storage.entries(f"{remote}/writer-leases") == []


def test_a_write_under_way_does_not_commit_once_the_lease_is_lost(remote, monkeypatch):
    workspace = Workspace.open(remote, create=True)

    def slowly(batches):
        time.sleep(5)
        yield from batches

    rows = frame_of(REJECTS, [{"pmid": "1"}])
    with writer_lock(remote), pytest.raises(WorkspaceBusyError, match="lost its lock"):
        threading.Timer(1, monkeypatch.setattr, (locks, "GIVE_UP_SECONDS", 0)).start()
        append(workspace, REJECTS, rows.mapInArrow(slowly, rows.schema))
    assert not workspace.has(REJECTS)


def test_ingest_from_and_to_a_remote_file_system(remote, tmp_path):
    write_pubmed(tmp_path / "in" / "one [1] 5%.xml.gz", [Citation("1", "Newts")])
    write_pubmed(tmp_path / "_hidden.xml", [Citation("2", "Toads")])
    write_mesh(tmp_path / "desc2025.xml", [("D1", "Newts")])
    (tmp_path / "in" / "empty.xml").touch()
    (tmp_path / "in" / "one.xml.gz.md5").write_text("not data")
    paths = [f"{remote}/i*", f"{remote}/_hidden.xml"]
    summary = ingest(f"{remote}/w", paths, [f"{remote}/desc2025.xml"])
    assert (summary.added, sum(summary.mesh.values())) == (2, 1)
    assert [refusal.split(": ")[0] for refusal in summary.refused] == [f"{remote}/in/empty.xml"]
    assert Workspace.open(tmp_path / "w").has(CITATIONS)


def test_on_a_cluster_local_files_travel_by_scratch(remote, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "is_local", lambda spark: False)
    (tmp_path / "a: b.txt").write_bytes(b"newt")
    listed = files.list_files([tmp_path / "a: b.txt"])
    schema = pa.schema([("name", pa.string()), ("content", pa.binary())])

    def echo(file, source):
        yield pa.record_batch([[file.base_name], [source]], schema=schema)
        return "read"

    found, reports = files.parse_files(listed, echo, schema, f"{remote}/scratch")
    assert [tuple(row) for row in found.collect()] == [("a: b.txt", b"newt", 0)]
    assert reports == ["read"]


@pytest.mark.parametrize(
    ("banner", "message"),
    [
        (None, "holds no Java"),
        ('java version "1.8.0_402"', "Java 8 is too old"),
        ('openjdk version "11.0.2" 2019-01-15', "Java 11 is too old"),
        ("Unable to locate a Java Runtime.", "does not run"),
    ],
)
def test_missing_or_old_java_gets_one_line(tmp_path, monkeypatch, banner, message):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    if banner:
        java = tmp_path / "bin" / "java"
        java.parent.mkdir()
        java.write_text(f"#!/bin/sh\necho '{banner}' >&2\n")
        java.chmod(0o755)
    with pytest.raises(SetupError, match=f"^[^\n]*{message}[^\n]*install Java 17[^\n]*$"):
        find_java()


def test_jars_come_from_a_mirror_once(tmp_path, monkeypatch):
    monkeypatch.delenv("METAINDEX_JARS", raising=False)
    monkeypatch.setenv("METAINDEX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("METAINDEX_MAVEN_MIRROR", (tmp_path / "mirror").as_uri())
    with pytest.raises(SetupError, match=r"could not fetch (\S+)") as failure:
        needed_jars()
    stem = failure.value.args[0].split()[3]
    name, release = stem.rsplit("-", 1)
    published = tmp_path / "mirror" / "io" / "delta" / name / release / f"{stem}.jar"
    published.parent.mkdir(parents=True)
    published.write_bytes(b"a jar")
    (jar,) = needed_jars()
    published.unlink()
    assert needed_jars() == [jar]
    assert jar.read_bytes() == b"a jar"
    monkeypatch.setenv("METAINDEX_JARS", str(tmp_path))
    with pytest.raises(SetupError, match="holds no delta-spark jar"):
        needed_jars()
