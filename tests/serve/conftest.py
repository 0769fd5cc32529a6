import pytest

from metaindex.serve.service import Service
from tests.serve import running
from tests.workspaces import copy_of


@pytest.fixture(scope="session")
def scored_workspace(tmp_path_factory):
    return running.write_workspace(tmp_path_factory.mktemp("served") / "work")


@pytest.fixture
def served(scored_workspace, tmp_path, monkeypatch):
    """A copy of the workspace, for one test to change."""
    monkeypatch.setenv("METAINDEX_CACHE", f"{scored_workspace}-cache")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return copy_of(scored_workspace, tmp_path / "work")


@pytest.fixture
def service(served):
    return Service(served.uri)


@pytest.fixture
def client(service):
    with running.client_of(service) as client:
        yield client
