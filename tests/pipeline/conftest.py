"""Workspaces that several test files share. A test that writes takes a copy."""

import pytest

from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.score.job import score
from metaindex.pipeline.train.job import train
from metaindex.workspace import model_cache
from metaindex.workspace.workspace import Workspace
from tests.corpus import DESCRIPTORS
from tests.invented import write_mesh, write_pubmed
from tests.workspaces import (
    baseline,
    command,
    copy_of,
    crash_copies,
    night_records,
    quick_settings,
)


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs") / "my work"
    write_mesh(folder / "desc2024.xml", DESCRIPTORS)
    write_pubmed(folder / "pubmed24n0001.xml.gz", baseline())
    for number, records in enumerate(night_records(), 2):
        write_pubmed(folder / "updates" / f"pubmed24n000{number}.xml.gz", records)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model_cache, "cache_dir", lambda: folder / "cache")
        yield folder


@pytest.fixture(scope="session")
def ingestion(home, spark):
    """A workspace, and its copies at each commit."""
    workspace = Workspace.open(home / "ingested", create=True)
    with crash_copies(workspace, home / "ingesting") as copies:
        ingest(workspace, [home / "pubmed24n0001.xml.gz"], [home / "desc2024.xml"])
    return workspace, copies


@pytest.fixture(scope="session")
def ingested(ingestion):
    return ingestion[0]


@pytest.fixture(scope="session")
def training(home, ingested):
    workspace = copy_of(ingested, home / "trained")
    with crash_copies(workspace, home / "training") as copies:
        train(workspace, quick_settings(partitions=1))
    return workspace, copies


@pytest.fixture(scope="session")
def scored(home, training):
    workspace = copy_of(training[0], home / "scored")
    score(workspace)
    return workspace


@pytest.fixture(scope="session")
def night(home, scored):
    """The workspace after a run that caught up on two nights, its summary, and its copies."""
    workspace = copy_of(scored, home / "morning")
    with crash_copies(workspace, home / "night") as copies:
        result = command(workspace, "nightly", home / "updates", "--json")
    return workspace, result, copies


@pytest.fixture
def workspace(scored, tmp_path):
    return copy_of(scored, tmp_path / "a copy")
