"""spark-submit.sh on YARN, with workspace and inputs on HDFS."""

import psutil
import pytest

from metaindex.workspace import storage
from metaindex.workspace.model_store import open_stored
from metaindex.workspace.model_tables import FOLD_COUNTS, MAPPING
from metaindex.workspace.tables import CITATIONS
from metaindex.workspace.workspace import Workspace
from tests.cluster import HOST, family
from tests.cluster.yarn import Yarn, is_installed
from tests.workspaces import QUICK_OPTIONS, after_the_night, headings_from, rows, stored_headings

pytestmark = pytest.mark.skipif(
    not is_installed(), reason="no JDK, or no Hadoop mini-cluster; see .ci/cluster"
)


@pytest.fixture(scope="module")
def cluster(home):
    with Yarn() as cluster:
        cluster.start()
        sockets = [s for process in family(cluster.hadoop) for s in process.net_connections()]
        listening = {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN}
        assert {address.removeprefix("::ffff:") for address in listening} == {HOST}
        inputs = [*home.glob("*.xml*"), home / "updates"]
        cluster.hdfs("-put", *(path.as_uri() for path in inputs), "/")
        yield cluster


@pytest.mark.parametrize("mode", ["client", "cluster"])
def test_yarn_gives_local_modes_results(cluster, night, tmp_path, mode):
    workspace = f"hdfs:///{mode} work"
    jobs = cluster.submit_together(
        ["ingest", "-w", workspace, "--mesh", "hdfs:///desc2024.xml", "hdfs:///pubmed*.gz"],
        ["train", "-w", workspace, *QUICK_OPTIONS],
        ["nightly", "-w", workspace, "hdfs:///updates"],
        options=["--deploy-mode", mode],
    )
    try:
        cluster.finish(jobs)
    finally:
        print(cluster.container_logs())

    cluster.hdfs("-get", f"/{mode}*", tmp_path / "copy")
    copy, local = Workspace.open(tmp_path / "copy"), night[0]
    for table in (CITATIONS, MAPPING, FOLD_COUNTS):
        theirs, ours = rows(copy, table), rows(local, table)
        assert [row | {"model": ""} for row in theirs] == [row | {"model": ""} for row in ours]
    assert stored_headings(copy) == stored_headings(local)


def test_suggest_reads_a_workspace_on_hdfs(cluster, night):
    cluster.hdfs("-put", storage.local_path(night[0].uri).as_uri(), "/moved")
    citation = after_the_night()[-1]
    expected = {ui for _, ui, *_ in headings_from(open_stored(night[0])[0], [citation])}
    assert cluster.suggested("hdfs:///moved", citation.title) == expected != set()
