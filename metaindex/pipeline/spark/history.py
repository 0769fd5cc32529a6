"""What others have done to a table, as Delta's history tells it."""

from pyspark.sql import Row

from metaindex.pipeline.spark.tables import SIGNATURE, delta_table, read
from metaindex.workspace.tables import Table
from metaindex.workspace.workspace import Workspace

KEEP_EVERY_ROW = ("OPTIMIZE", "VACUUM START", "VACUUM END")


def last_edit(workspace: Workspace, table: Table, after: int) -> int | None:
    """The latest version past `after` in which somebody else may have changed rows."""
    count = (workspace.version(table) or 0) - after
    if count <= 0:
        return None
    commits = delta_table(workspace, table).history(count).collect()
    edits = [
        commit.version
        for commit in commits
        if commit.userMetadata != SIGNATURE and commit.operation not in KEEP_EVERY_ROW
    ]
    # A commit that has left the log may have been anybody's.
    return max(edits, default=None if len(commits) == count else after + count - len(commits))


def standing_versions(workspace: Workspace, table: Table) -> set[int]:
    """The versions that led to the table as it is: all but those that a RESTORE undid."""
    standing = set()
    wanted = workspace.version(table) or 0
    for commit in delta_table(workspace, table).history().collect() if workspace.has(table) else ():
        if commit.version == wanted:
            standing.add(wanted)
            is_restore = commit.operation == "RESTORE"
            wanted = _restored(workspace, table, commit) if is_restore else wanted - 1
    return standing | set(range(wanted + 1))


def _restored(workspace: Workspace, table: Table, restore: Row) -> int:
    if (named := restore.operationParameters.get("version") or "").isdecimal():
        return int(named)
    # A time is recorded with no zone, so the version is told by its files.
    files = set(read(workspace, table, restore.version).inputFiles())
    earlier = range(restore.version - 1, -1, -1)
    return next((v for v in earlier if set(read(workspace, table, v).inputFiles()) == files), -1)
