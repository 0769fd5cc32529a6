import os
from contextlib import closing

import pytest

from metaindex.search.engines.connection import Address, Connection
from metaindex.search.engines.server import delete_index
from metaindex.search.index.indexing import build_index
from metaindex.search.index.store import Sources
from metaindex.search.searcher import Searcher
from tests.search.invented import write_collection

SERVER = "METAINDEX_TEST_SEARCH_URL"


@pytest.fixture(scope="session")
def server_url():
    if SERVER not in os.environ:
        pytest.skip(f"no search server: export {SERVER}=$(.ci/opensearch start)")
    return os.environ[SERVER]


@pytest.fixture(scope="session")
def indexed(spark, tmp_path_factory):
    """A function that indexes sources in a new workspace, and gives the workspace's path."""
    built = []

    def build(sources):
        workspace = str(tmp_path_factory.mktemp("workspace"))
        build_index(workspace, sources)
        built.append(Searcher(workspace).manifest)
        return workspace

    yield build
    for manifest in built:
        if manifest.sources.url:
            with closing(Connection(Address.of(manifest.sources.url))) as connection:
                for task in manifest.documents:
                    delete_index(connection, manifest.server_index(task))


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    return write_collection(tmp_path_factory.mktemp("collection"))


def sources_of(files, url=None):
    return Sources(*([str(files / n)] for n in ("documents", "desc2024.xml", "knowledge")), url)


@pytest.fixture(scope="session")
def embedded(indexed, files):
    return indexed(sources_of(files))


@pytest.fixture(scope="session")
def served(server_url, indexed, files):
    return indexed(sources_of(files, server_url))


@pytest.fixture(scope="session", params=["embedded", "served"])
def searcher(request):
    return Searcher(request.getfixturevalue(request.param))
