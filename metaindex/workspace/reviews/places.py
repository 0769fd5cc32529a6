"""Where reviews are kept, and how a workspace comes to see them.

SQLite needs a disk. A local workspace holds the file itself. For any other, the file stays on
the reviewers' machine, and the workspace gets snapshots of it.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from metaindex.workspace import storage
from metaindex.workspace.reviews.review import CitationReview
from metaindex.workspace.reviews.store import ReviewStore
from metaindex.workspace.workspace import REVIEWS, Workspace

ENDING = ".sqlite"
# The store, its count of saves, and the file's size: HDFS lists a file that is still growing.
SNAPSHOT = re.compile(r"(?P<store>[0-9a-f]+)-(?P<saves>\d{12})-(?P<size>\d+)\.snapshot")


def open_store(workspace: Workspace | None, path: Path | None = None) -> ReviewStore:
    """The store at `path`, else the workspace's, else the user's own. Made if it is absent."""
    if path:
        return ReviewStore(path.expanduser())
    if workspace and (folder := storage.local_path(workspace.path(REVIEWS))):
        return ReviewStore(folder / f"reviews{ENDING}")
    home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    own = f"-{hashlib.sha256(workspace.uri.encode()).hexdigest()[:12]}" if workspace else ""
    return ReviewStore(home / "metaindex" / f"reviews{own}{ENDING}")


def publish(store: ReviewStore, workspace: Workspace) -> None:
    """Lets `saved_reviews` see every save so far. A store inside the workspace needs nothing."""
    folder, saves = workspace.path(REVIEWS), store.save_count()
    if not saves or (storage.to_uri(store.path.parent) == folder and store.path.suffix == ENDING):
        return
    earlier = _snapshots(workspace).get(store.id, [])
    if earlier and earlier[-1].name.startswith(f"{store.id}-{saves:012}-"):
        return
    with tempfile.TemporaryDirectory() as scratch:
        store.copy_to(copy := Path(scratch, "copy"))
        name = f"{store.id}-{saves:012}-{copy.stat().st_size}.snapshot"
        storage.upload(copy, f"{folder}/{name}", avoid_java=True)
    # A training may be reading the one before.
    for snapshot in earlier[:-1]:
        storage.delete(snapshot.uri, avoid_java=True)


def saved_reviews(workspace: Workspace) -> list[CitationReview]:
    """Every review that has a save, finished or not, by id. Of two stores', the later counts."""
    latest: dict[str, CitationReview] = {}
    for review in sorted(_all_saved(workspace), key=lambda review: review.time or 0):
        latest[review.id] = review
    return [latest[id] for id in sorted(latest)]


def _all_saved(workspace: Workspace) -> Iterator[CitationReview]:
    listed = storage.entries(workspace.path(REVIEWS))
    stores = [entry for entry in listed if entry.name.endswith(ENDING) and entry.size]
    for entry in stores + [own[-1] for own in _snapshots(workspace).values()]:
        with storage.local_copy(entry.uri) as path:
            store = ReviewStore(path, create=False)
            yield from store.reviews(store.ids(saved_only=True))


def _snapshots(workspace: Workspace) -> dict[str, list[storage.Entry]]:
    """The whole ones of each store, oldest first."""
    found: dict[str, list[storage.Entry]] = {}
    for entry in storage.entries(workspace.path(REVIEWS)):
        if (name := SNAPSHOT.fullmatch(entry.name)) and int(name["size"]) == entry.size:
            found.setdefault(name["store"], []).append(entry)
    return found
