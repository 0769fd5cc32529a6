"""Tells whether two records with no PMID are the same work, and gives each work one key.

Row numbers repeat from one export to the next, so an id alone proves nothing. In doubt the records
are different works, since keeping both loses nothing.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# An abstract is known by a hash and by this much of its opening.
OPENING_CHARACTERS = 300
# A title this short, such as "Editorial", may belong to many works.
GENERIC_TITLE_WORDS = 2
# From so many words, an equal abstract confirms an equal id; from so many, it stands alone.
TELLING_WORDS, UNIQUE_WORDS = 5, 20
# Of the stored works that share a mark with a record, the latest so many are compared with it.
MOST_RIVALS = 50


class Work(NamedTuple):
    """Text is in lower case, with one space for any run of spaces and punctuation."""

    id: str
    doi: str
    title: str
    abstract_hash: int
    opening: str
    journal: str
    year: int | None

    def marks(self) -> list[tuple[int, object]]:
        marks = (self.id, self.doi, self.title, self.opening and self.abstract_hash)
        return [(kind, mark) for kind, mark in enumerate(marks) if mark]


def is_same_work(one: Work, other: Work) -> bool:
    if one.doi and other.doi and one.doi != other.doi:
        return False
    same_doi = bool(one.doi) and one.doi == other.doi
    same_id = same_doi or (bool(one.id) and one.id == other.id)
    same_abstract = one.abstract_hash == other.abstract_hash
    if one.title != other.title:
        words = len(one.opening.split()) * same_abstract
        if not (one.title and other.title) or _alike(one.title, other.title):
            return same_doi or words >= (TELLING_WORDS if same_id else UNIQUE_WORDS)
        return same_id and words >= UNIQUE_WORDS
    same_year = one.year == other.year or None in (one.year, other.year)
    is_generic = len(one.title.split()) <= GENERIC_TITLE_WORDS
    if one.opening and other.opening:
        is_revised = _alike(one.opening, other.opening) and (same_id or same_year)
        return same_abstract or is_revised or (same_id and same_year and not is_generic)
    return same_doi or (same_year and (same_id or not is_generic or one.journal == other.journal))


def _alike(one: str, other: str) -> bool:
    """Whether the shorter text has at least two thirds of its words in the longer."""
    ours, theirs = set(one.split()), set(other.split())
    return 3 * len(ours & theirs) >= 2 * min(len(ours), len(theirs))


class Catalogue:
    """The works that have keys so far."""

    def __init__(self, stored: Iterable[tuple[str, Work]]) -> None:
        self._keys: set[str] = set()
        self._exact: dict[Work, str] = {}
        self._marked: defaultdict[object, list[tuple[str, Work]]] = defaultdict(list)
        for key, work in stored:
            self._add(key, work)

    def keys_of(self, records: Sequence[Work]) -> list[str]:
        """For one file. Its rows are separate works unless they are equal, or share their id."""
        keys = {work: self._exact[work] for work in records if work in self._exact}
        claimed = {key: work.id for work, key in keys.items()}
        for work in records:
            if work not in keys:
                rivals = (
                    key
                    for mark in work.marks()
                    for key, rival in self._marked.get(mark, [])[: -MOST_RIVALS - 1 : -1]
                    if (key not in claimed or (work.id and claimed[key] == work.id))
                    and is_same_work(work, rival)
                )
                keys[work] = key = next(rivals, None) or self._new_key(work)
                claimed[key] = work.id
                self._add(key, work)
        return [keys[work] for work in records]

    def _add(self, key: str, work: Work) -> None:
        self._keys.add(key)
        self._exact[work] = key
        for mark in work.marks():
            self._marked[mark].append((key, work))

    def _new_key(self, work: Work) -> str:
        """The record's own id, unless that could be a PMID or is another work's key."""
        digest = hashlib.sha256(repr(work).encode()).hexdigest()[:12]
        key = work.id if work.id and not work.id.isdecimal() else f"local:{work.id or digest}"
        while key in self._keys:
            key += f"~{digest[:6]}"
        self._keys.add(key)
        return key
