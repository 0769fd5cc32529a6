"""A folder or URI that holds the Delta tables, stamped with the version of their format."""

import json
import re
from pathlib import Path

from py4j.protocol import Py4JJavaError

from metaindex.errors import WorkspaceError
from metaindex.workspace import storage
from metaindex.workspace.tables import Table

FORMAT_VERSION = 2
STAMP = "workspace.json"
SEARCH, SEARCH_POINTER = "search", "current.json"
# Emptied by every job, so it has a name that no folder of the user's would have.
SCRATCH = "metaindex-scratch"
OVERRIDES = "overrides.toml"
# The folder may also hold the user's own files, such as exports for a systematic review.
REVIEWS, REVIEW_FILES = "reviews", (".sqlite", ".sqlite-journal", ".snapshot")
# Holds a folder for each unfinished training, named for its model.
TRAINING, MODEL_ID = "training", re.compile(r"[a-z]+-[0-9a-f]{10}")


class Workspace:
    """Opening a local workspace starts no JVM. Older formats can be read as they are."""

    def __init__(self, uri: str) -> None:
        self.uri = uri

    def __str__(self) -> str:
        return self.uri.removeprefix("file://")

    @classmethod
    def open(cls, uri: str | Path, create: bool = False) -> "Workspace":
        workspace = cls(storage.to_uri(uri))
        try:
            if not storage.exists(workspace.path(STAMP)):
                if not create:
                    raise WorkspaceError(f"{uri}: not a workspace; `metaindex ingest` makes one")
                workspace.write_stamp()
            found = int(workspace.stamp()["format"])
        except OSError as error:
            cause = error.strerror or str(error)
            raise WorkspaceError(f"{uri}: cannot be a workspace ({cause})") from None
        except Py4JJavaError as error:
            cause = str(error.java_exception.toString()).splitlines()[0]
            raise WorkspaceError(f"{uri}: cannot be reached ({cause})") from None
        except (ValueError, KeyError, TypeError):
            raise WorkspaceError(f"{uri}: {STAMP} is damaged") from None
        if found > FORMAT_VERSION:
            raise WorkspaceError(f"{uri}: has format {found}, from a newer metaindex; upgrade")
        return workspace

    def stamp(self) -> dict[str, int]:
        return json.loads(storage.read_text(self.path(STAMP)))

    def write_stamp(self, **notes: int) -> None:
        storage.write_text(self.path(STAMP), json.dumps({"format": FORMAT_VERSION, **notes}))

    def path(self, *parts: str) -> str:
        """A URI inside the workspace, for Spark or for the functions of `storage`."""
        return "/".join([self.uri, *parts])

    def owns(self, uri: str) -> bool:
        """Whether a file is one of the workspace's own, and so no input."""
        top, *rest = storage.to_uri(uri).removeprefix(f"{self.uri}/").split("/")
        in_a_table = top == "tables" and len(rest) > 1
        in_training = top == TRAINING and len(rest) > 1 and bool(MODEL_ID.fullmatch(rest[0]))
        return (
            in_a_table
            or top in (STAMP, SCRATCH, "writer.lock", "writer-leases", OVERRIDES)
            or in_training
            or (top == REVIEWS and uri.endswith(REVIEW_FILES))
            or (top == SEARCH and storage.exists(self.path(SEARCH, SEARCH_POINTER)))
        )

    def location(self, table: Table) -> str:
        return self.path("tables", table.name)

    def sql_name(self, table: Table) -> str:
        return f"delta.`{self.location(table).replace('`', '``')}`"

    def version(self, table: Table) -> int | None:
        """The number of the table's latest commit; None if it has none."""
        names = [entry.name for entry in storage.entries(f"{self.location(table)}/_delta_log")]
        commits = [name[:20] for name in names if name[20:] == ".json"]
        return int(max(commits)) if commits else None

    def has(self, table: Table) -> bool:
        return self.version(table) is not None
