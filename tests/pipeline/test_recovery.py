"""A driver killed after any commit, then run again, leaves the tables of an undisturbed run."""

import subprocess
import sys

import pytest

from metaindex.errors import ModelError
from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.nightly import nightly
from metaindex.pipeline.train.job import train
from metaindex.pipeline.train.runner import SparkRunner
from metaindex.workspace import storage
from metaindex.workspace.locks import WorkspaceBusyError
from metaindex.workspace.model_store import open_stored
from metaindex.workspace.model_tables import MODEL_LOG
from metaindex.workspace.tables import RUNS
from metaindex.workspace.workspace import TRAINING
from tests.cluster import kill_group, wait_for
from tests.workspaces import QUICK_OPTIONS, contents, copy_of, quick_settings, rows

INGEST = ["citations", "descriptors", "files", "revisions", "runs"]
TRAIN = ["fold_counts", "mapping", "model_log", "models", "runs"]
NIGHT = ["earlier_versions", "citations", "revisions", "files"]
NIGHT += ["audits", "predictions", "scorings", "runs"]


def crashed(copies, table, tables, folder):
    assert {name for name, _ in copies} == set(tables)
    return [copy_of(w, folder / str(n)) for n, (name, w) in enumerate(copies) if name == table]


@pytest.mark.parametrize("table", INGEST)
def test_ingest(ingestion, home, table, tmp_path):
    for workspace in crashed(ingestion[1], table, INGEST, tmp_path):
        ingest(workspace, [home / "pubmed24n0001.xml.gz"], [home / "desc2024.xml"])
        assert contents(workspace) == contents(ingestion[0])


@pytest.mark.parametrize("table", TRAIN)
def test_train(training, table, tmp_path):
    for workspace in crashed(training[1], table, TRAIN, tmp_path):
        if table not in ("model_log", "runs"):
            with pytest.raises(ModelError, match="has no model yet"):
                open_stored(workspace)
        train(workspace, quick_settings(partitions=1))
        assert contents(workspace) == contents(training[0])
        assert not storage.entries(workspace.path(TRAINING))


@pytest.mark.parametrize("table", NIGHT)
def test_nightly(night, home, table, tmp_path):
    for workspace in crashed(night[2], table, NIGHT, tmp_path):
        nightly(workspace, str(home / "updates"))
        assert contents(workspace) == contents(night[0])


def test_a_training_resumes_from_its_finished_tasks_and_partitions_change_nothing(
    ingested, training, tmp_path
):
    def lose_some_tasks(runner, title, jobs):
        run(runner, title, jobs)
        if title.startswith("Cross-validating"):
            stage = max(folder.glob("*/stage-*"))
            for number in (1, 3):
                next(stage.glob(f"part-{number:05}-*")).unlink()
            finished.extend(folder.glob("*/stage-*/part-*"))
            raise KeyboardInterrupt

    workspace, run, finished = copy_of(ingested, tmp_path / "w"), SparkRunner.run, []
    folder, settings = storage.local_path(workspace.path(TRAINING)), quick_settings(partitions=7)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SparkRunner, "run", lose_some_tasks)
        train(workspace, settings)
    train(workspace, settings)
    counts = dict(next(row for row in rows(workspace, RUNS) if row["job"] == "train")["counts"])
    assert 7 < counts["tasks_resumed"] == len(finished) < counts["tasks"] - 2

    ours, theirs = contents(workspace), contents(training[0])
    for table in ("mapping", "fold_counts"):
        assert [r | {"model": ""} for r in ours[table]] == [
            r | {"model": ""} for r in theirs[table]
        ]


def test_a_training_whose_driver_is_killed_blocks_nothing_and_resumes(ingested, training, tmp_path):
    workspace = copy_of(ingested, tmp_path / "w")
    line = [sys.executable, "-m", "metaindex", "train", "-w", workspace.uri, *QUICK_OPTIONS]
    driver = subprocess.Popen([*line, "--set=partitions=1"], start_new_session=True)
    try:
        wait_for(lambda: list(tmp_path.glob("w/training/*/stage-3/part-*")), "cross-validation")
        with pytest.raises(WorkspaceBusyError):
            train(workspace, quick_settings(partitions=1))
    finally:
        kill_group(driver)
    assert not workspace.has(MODEL_LOG)
    train(workspace, quick_settings(partitions=1))
    assert contents(workspace) == contents(training[0])
    assert dict(rows(workspace, RUNS)[-1]["counts"])["tasks_resumed"] > 2
