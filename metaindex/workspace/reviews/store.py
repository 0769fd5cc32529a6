"""Keeps reviews in one SQLite file. A save is on the disk before it returns."""

import datetime
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from metaindex.errors import InputError, MetaindexError, WorkspaceError
from metaindex.formats.citations.record import Citation, Original
from metaindex.formats.results.suggestions import Term
from metaindex.workspace.reviews.review import BY_REVIEWER, CitationReview, Entry

FORMAT_VERSION = 1
# SQLite's mark for the files of one program: "mxrv".
APPLICATION_ID = 0x6D787276
WAIT_SECONDS = 30
READ_AT_ONCE = 200
# Long values go last, since SQLite reads a row's columns in order.
SCHEMA = (
    "CREATE TABLE store (id TEXT NOT NULL)",
    """CREATE TABLE reviews (
        id TEXT PRIMARY KEY, model TEXT NOT NULL, revision INTEGER NOT NULL DEFAULT 0,
        is_finished INTEGER NOT NULL DEFAULT 0, opening TEXT NOT NULL, citation TEXT NOT NULL,
        proposals TEXT NOT NULL)""",
    # Only ever added to, so it is the history too.
    """CREATE TABLE saves (
        number INTEGER PRIMARY KEY, review TEXT NOT NULL, reviewer TEXT NOT NULL,
        time TEXT NOT NULL, model TEXT NOT NULL, is_finished INTEGER NOT NULL,
        decisions TEXT NOT NULL)""",
    "CREATE INDEX saves_by_review ON saves (review)",
    "CREATE TABLE batches (number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL)",
    """CREATE TABLE members (
        number INTEGER PRIMARY KEY, batch INTEGER NOT NULL, review TEXT NOT NULL,
        UNIQUE (batch, review))""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
OPENING_CHARACTERS = 160


class NotFoundError(InputError):
    """There is no such review or batch."""


class ConflictError(MetaindexError):
    """Someone saved the review after this reviewer saw it. `current` is how it stands."""

    def __init__(self, current: CitationReview) -> None:
        super().__init__(f"{current.reviewer} has changed the review of {current.id} meanwhile")
        self.current = current


class Batch(NamedTuple):
    """Citations that were opened together, such as one export."""

    number: int
    name: str
    citations: int
    finished: int


class Member(NamedTuple):
    id: str
    opening: str
    revision: int
    is_finished: bool


class ReviewStore:
    """Any number of threads and processes may use one file at once."""

    def __init__(self, path: Path, create: bool = True) -> None:
        self.path = path.absolute()
        if create and not (path.exists() and path.stat().st_size):
            self._create()
        with self._transaction() as db:
            mark, version = (
                db.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
            if mark != APPLICATION_ID:
                raise WorkspaceError(f"{path}: not a file of reviews")
            if version > FORMAT_VERSION:
                raise WorkspaceError(f"{path}: has format {version}, from a newer metaindex")
            self.id: str = db.execute("SELECT id FROM store").fetchone()[0]

    def add(self, reviews: Iterable[CitationReview], batch: int | str) -> int:
        """Adds to a batch, or to a new one of this name. Only an untouched review is replaced."""
        rows = [_as_row(review) for review in reviews]
        with self._transaction(writing=True) as db:
            if isinstance(batch, str):
                batch = db.execute("INSERT INTO batches (name) VALUES (?)", [batch]).lastrowid or 0
            db.executemany(
                "INSERT INTO reviews (id, model, opening, citation, proposals)"
                " VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
                " SET (model, opening, citation, proposals) = (excluded.model, excluded.opening,"
                " excluded.citation, excluded.proposals) WHERE revision = 0",
                # Of two records that share a review, the first is the one shown.
                rows[::-1],
            )
            members = [(batch, row[0]) for row in rows]
            db.executemany("INSERT OR IGNORE INTO members (batch, review) VALUES (?, ?)", members)
        return batch

    def save(
        self,
        id: str,
        revision: int,
        reviewer: str,
        decisions: Sequence[Entry] = (),
        is_finished: bool | None = None,
    ) -> CitationReview:
        """All or nothing. Raises ConflictError unless `revision` is the review's latest."""
        with self._transaction(writing=True) as db:
            review = _read(db, id)
            if review.revision != revision:
                raise ConflictError(review)
            is_finished = review.is_finished if is_finished is None else is_finished
            now = datetime.datetime.now(datetime.UTC).isoformat()
            db.execute(
                "INSERT INTO saves VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                [id, reviewer, now, review.model, is_finished, _entries_json(decisions)],
            )
            db.execute(
                "UPDATE reviews SET revision = ?, is_finished = ? WHERE id = ?",
                [revision + 1, is_finished, id],
            )
            return _read(db, id)

    def get(self, id: str) -> CitationReview:
        with self._transaction() as db:
            return _read(db, id)

    def reviews(self, ids: Sequence[str]) -> Iterator[CitationReview]:
        """A few at a time, since a reader keeps writers waiting."""
        for start in range(0, len(ids), READ_AT_ONCE):
            with self._transaction() as db:
                found = [_read(db, id) for id in ids[start : start + READ_AT_ONCE]]
            yield from found

    def ids(self, saved_only: bool = False) -> list[str]:
        query = "SELECT id FROM reviews WHERE revision >= ? ORDER BY id"
        return [id for (id,) in self._rows(query, saved_only)]

    def save_count(self) -> int:
        return self._rows("SELECT ifnull(max(number), 0) FROM saves")[0][0]

    def batches(self) -> list[Batch]:
        """The newest first."""
        query = (
            "SELECT b.number, name, count(r.id), ifnull(sum(is_finished), 0) FROM batches b"
            " LEFT JOIN members m ON m.batch = b.number LEFT JOIN reviews r ON r.id = m.review"
            " GROUP BY b.number ORDER BY b.number DESC"
        )
        return [Batch(*row) for row in self._rows(query)]

    def batch_name(self, batch: int) -> str:
        if not (rows := self._rows("SELECT name FROM batches WHERE number = ?", batch)):
            raise NotFoundError(f"there is no batch {batch}")
        return rows[0][0]

    def members(self, batch: int) -> list[Member]:
        query = (
            "SELECT id, opening, revision, is_finished FROM members m"
            " JOIN reviews r ON r.id = m.review WHERE batch = ? ORDER BY m.number"
        )
        return [
            Member(*row)._replace(is_finished=bool(row[-1])) for row in self._rows(query, batch)
        ]

    def remove(self, batch: int) -> None:
        """Takes a batch off the list. Its citations go too, unless saved or in another batch."""
        with self._transaction(writing=True) as db:
            db.execute("DELETE FROM batches WHERE number = ?", [batch])
            db.execute("DELETE FROM members WHERE batch = ?", [batch])
            db.execute(
                "DELETE FROM reviews WHERE revision = 0 AND id NOT IN (SELECT review FROM members)"
            )

    def copy_to(self, path: Path) -> None:
        with self._transaction() as db, closing(sqlite3.connect(path)) as copy:
            db.backup(copy)

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._transaction() as db:
            return db.execute(query, values).fetchall()

    def _create(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch()
        except OSError as error:
            raise WorkspaceError(f"{self.path}: cannot be written ({error.strerror})") from None
        with self._transaction(writing=True) as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in SCHEMA:
                    db.execute(statement)
                db.execute("INSERT INTO store VALUES (?)", [uuid.uuid4().hex[:12]])

    @contextmanager
    def _transaction(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        """With a rollback journal, which unlike a write-ahead log works on a network disk."""
        try:
            uri = f"{self.path.as_uri()}?mode=rw"
            with closing(sqlite3.connect(uri, WAIT_SECONDS, isolation_level=None, uri=True)) as db:
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield db
                db.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise WorkspaceError(f"{self.path}: the reviews cannot be used ({error})") from None


def _as_row(review: CitationReview) -> tuple[str, ...]:
    citation = review.citation
    original = citation.original and citation.original._replace(row=None)._asdict()
    stored = orjson.dumps(citation._asdict() | {"original": original}).decode()
    opening = (citation.title or citation.abstract)[:OPENING_CHARACTERS]
    return review.id, review.model, opening, stored, _entries_json(review.entries)


def _entries_json(entries: Iterable[Entry]) -> str:
    return orjson.dumps(
        [
            {"ui": e.ui, "name": e.name, "kind": e.kind, "score": e.score, "method": e.method}
            | {"major": e.major, "verdict": e.verdict}
            | {"subheadings": [(t.ui, t.name, t.score, t.major) for t in e.subheadings]}
            for e in entries
        ]
    ).decode()


def _entries(stored: str) -> Iterator[Entry]:
    for entry in orjson.loads(stored):
        yield Entry(**entry | {"subheadings": [Term(*term) for term in entry["subheadings"]]})


def _citation(stored: str) -> Citation:
    fields = orjson.loads(stored)
    fields["date"] = fields["date"] and datetime.date.fromisoformat(fields["date"])
    fields["original"] = fields["original"] and Original(**fields["original"])
    return Citation(**fields)


def _read(db: sqlite3.Connection, id: str) -> CitationReview:
    query = "SELECT citation, model, proposals FROM reviews WHERE id = ?"
    if not (row := db.execute(query, [id]).fetchone()):
        raise NotFoundError(f"there is no review of {id}")
    review = CitationReview(id, _citation(row[0]), row[1], ())
    entries = {entry.ui: entry for entry in _entries(row[2])}
    query = "SELECT reviewer, time, model, is_finished, decisions FROM saves WHERE review = ?"
    for reviewer, time, model, is_finished, decisions in db.execute(
        f"{query} ORDER BY number", [id]
    ):
        signed: dict[str, Any] = {
            "reviewer": reviewer,
            "time": datetime.datetime.fromisoformat(time),
        }
        for entry in _entries(decisions):
            # What the model said of a heading is not the reviewer's to change.
            first = entries.get(entry.ui) or entry._replace(score=None, method=BY_REVIEWER)
            entries[entry.ui] = entry._replace(
                score=first.score, method=first.method, model=model, **signed
            )
        review = review._replace(
            revision=review.revision + 1, is_finished=bool(is_finished), **signed
        )
    return review._replace(entries=list(entries.values()))
