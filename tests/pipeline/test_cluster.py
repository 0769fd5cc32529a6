"""spark-submit.sh on a standalone master and two workers, with workspace and inputs on S3."""

import os
import shutil
import signal
import subprocess

import pytest

from metaindex.selection.settings import load_settings
from metaindex.workspace import storage
from metaindex.workspace.model_store import open_stored
from metaindex.workspace.model_tables import FOLD_COUNTS, MAPPING, MODEL_LOG, PREDICTIONS
from metaindex.workspace.tables import CITATIONS, RUNS
from tests import in_process
from tests.cluster import BARE_PYTHON, kill_group, wait_for
from tests.cluster.standalone import BUCKET, Standalone
from tests.corpus import invented_analyzer, table_of
from tests.workspaces import (
    LABELLED,
    QUICK_OPTIONS,
    TRAINED,
    after_the_night,
    baseline,
    headings_from,
    quick_settings,
    rows,
    stored_headings,
)

WEED = os.environ.get("METAINDEX_TEST_WEED") or shutil.which("weed")
INPUTS, WORKSPACE, DEFAULT = (f"s3a://{BUCKET}/{name}" for name in ("in", "work", "default"))
BASELINE = "--mesh", f"{INPUTS}/desc2024.xml", f"{INPUTS}/pubmed*.gz"
pytestmark = pytest.mark.skipif(not WEED, reason="no S3 server; see .ci/cluster")


@pytest.fixture(scope="module")
def cluster(home):
    with pytest.MonkeyPatch.context() as patch, Standalone() as cluster:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        cluster.start(WEED)
        for file in [*home.glob("*.xml*"), *home.glob("updates/*")]:
            cluster.upload(file, f"in/{file.relative_to(home)}")
        yield cluster


def wait_until_cross_validating(cluster, job, log, name):
    def has_begun():
        assert job.poll() is None, cluster.log(log)[-4000:]
        return any("/stage-3/part-" in key for key in cluster.keys(f"{name}/training"))

    wait_for(has_begun, "cross-validation")


def headings_on(cluster, workspace):
    found = cluster.rows(workspace, PREDICTIONS)
    return [(row["pmid"], row["ui"], row["method"], row["score"]) for row in found]


def uploaded(cluster, workspace, name):
    folder = storage.local_path(workspace.uri)
    for file in folder.rglob("[!.]*"):
        if file.is_file():
            cluster.upload(file, f"{name}/{file.relative_to(folder)}")
    return f"s3a://{BUCKET}/{name}"


@pytest.fixture(scope="module")
def killed(cluster, ingested):
    """A workspace whose driver died while training, and the keys that it left."""
    workspace = uploaded(cluster, ingested, "killed")
    training = cluster.submit("train", "-w", workspace, *QUICK_OPTIONS, name="train")
    wait_until_cross_validating(cluster, training, "train", "killed")
    kill_group(training)
    wait_for(lambda: not cluster.executors(), "its executors to end")
    # Each executor leaves over a gigabyte, in a folder that may be in memory.
    for application in cluster.folder.glob("worker-?/app-*"):
        shutil.rmtree(application, ignore_errors=True)
    return workspace, cluster.keys("killed")


@pytest.fixture(scope="module")
def log(cluster, ingested, killed):
    """Of one application that runs every test's jobs, while the killed driver's lease lapses."""
    uploaded(cluster, ingested, "default")
    jobs = cluster.submit_together(
        ["ingest", "-w", WORKSPACE, *BASELINE],
        ["train", "-w", WORKSPACE, *QUICK_OPTIONS],
        ["nightly", "-w", WORKSPACE, f"{INPUTS}/updates"],
        ["train", "-w", DEFAULT],
        ["score", "-w", DEFAULT],
        ["train", "-w", killed[0], *QUICK_OPTIONS],
        ["maintain", "-w", killed[0], "--keep-days=0"],
    )
    wait_until_cross_validating(cluster, jobs, "together", "work")
    victim, _ = cluster.executors()
    os.kill(victim, signal.SIGKILL)
    return cluster.finish(jobs)


def test_the_cluster_gives_local_modes_results_though_an_executor_is_killed(
    cluster, log, night, home
):
    bare = subprocess.run([*BARE_PYTHON, "-I", "-c", "import metaindex"], capture_output=True)
    assert b"No module named" in bare.stderr
    assert log.index("Lost executor") < log.index("Fitting the final models")
    assert not cluster.keys("work/training")
    assert len(list(cluster.folder.glob("worker-?/app-*/*/metaindex-training-*"))) <= 1

    local = night[0]
    for table in (CITATIONS, MAPPING, FOLD_COUNTS):
        theirs, ours = cluster.rows(WORKSPACE, table), rows(local, table)
        assert [row | {"model": ""} for row in theirs] == [row | {"model": ""} for row in ours]
    assert headings_on(cluster, WORKSPACE) == stored_headings(local)

    citation = after_the_night()[-1]
    expected = {ui for _, ui, *_ in headings_from(open_stored(local)[0], [citation])}
    # This folder holds no Java.
    assert cluster.suggested(WORKSPACE, citation.title, JAVA_HOME=str(home)) == expected != set()


def test_the_default_profile_gives_the_headings_of_one_process(cluster, log):
    settings = load_settings("default")
    local, _ = in_process.train(table_of(baseline()[:LABELLED]), settings, invented_analyzer())
    methods = [row["method"] for row in cluster.rows(DEFAULT, MAPPING)]
    assert methods == local.mapping["method"].to_pylist()
    theirs, ours = headings_on(cluster, DEFAULT), headings_from(local, baseline())
    assert [heading[:3] for heading in theirs] == [heading[:3] for heading in ours]
    assert [heading[3] for heading in theirs] == pytest.approx([h[3] for h in ours], abs=1e-6)


def test_a_killed_drivers_lease_lapses_and_its_training_resumes(cluster, killed, log):
    workspace, left = killed
    assert any("/writer-leases/" in key for key in left)
    assert not any("/tables/model_log/" in key for key in left)
    *_, trained, maintained = (dict(run["counts"]) for run in cluster.rows(workspace, RUNS))
    assert trained["tasks_resumed"] > 0
    assert maintained["removed_files"] > 0
    assert len(cluster.rows(workspace, MODEL_LOG)) == 1
    citations = table_of(baseline()[:TRAINED])
    local, _ = in_process.train(citations, quick_settings(), invented_analyzer())
    stored = [(r["method"], r["p_value"], r["recall"]) for r in cluster.rows(workspace, MAPPING)]
    assert stored == [(r["method"], r["p_value"], r["recall"]) for r in local.mapping.to_pylist()]
