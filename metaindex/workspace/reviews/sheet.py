"""Reviews as a spreadsheet, and back: a row for each heading, with a column for the decision."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from metaindex.errors import InputError
from metaindex.formats.results.review_sheet import COLUMNS, SheetRow
from metaindex.formats.results.suggestions import Term, rounded
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.workspace.reviews.review import (
    ACCEPTED,
    HEADING,
    REJECTED,
    UNDECIDED,
    CitationReview,
    Entry,
)
from metaindex.workspace.reviews.store import ConflictError, NotFoundError, ReviewStore
from metaindex.workspace.reviews.terms import TYPE_NAMES, Terms

WORDS = {ACCEPTED: "yes", REJECTED: "no", UNDECIDED: ""}
TYPE_UIS = {name.lower(): ui for ui, name in TYPE_NAMES.items()}


@dataclass
class SheetSummary:
    """Counts the sheet's citations."""

    finished: int = 0
    unfinished: int = 0
    unchanged: int = 0
    # A message for each that was left as it is, since someone else has decided otherwise.
    conflicts: list[str] = field(default_factory=list)


def sheet_rows(reviews: Iterable[tuple[CitationReview, str]]) -> Iterator[Sequence[object]]:
    """From each review and its flag. Starts with the header; a citation has at least one row."""
    yield list(COLUMNS)
    for review, flag in reviews:
        title, abstract = (" ".join(text.split()) for text in review.citation[1:3])
        for place, entry in enumerate(review.entries or [Entry("", "", "")]):
            score = "" if entry.score is None else rounded(entry.score)
            own = (entry.as_heading().medline, WORDS[entry.verdict], score, entry.kind, entry.ui)
            yield review.id, title, *own, review.revision, flag, "" if place else abstract


def save_sheet(
    rows: Iterable[SheetRow], name: str, store: ReviewStore, vocabulary: Vocabulary, reviewer: str
) -> SheetSummary:
    """Nothing is saved if any row is wrong. A review is finished once all of it is decided."""
    by_id, reader = defaultdict(list), _Reader(name, vocabulary)
    for row in rows:
        by_id[row.id].append(row)
    if not by_id:
        raise InputError(f"{name}: the sheet has no rows")
    read = []
    for id, own in by_id.items():
        try:
            review = store.get(id)
        except NotFoundError:
            cause = f"{id} was not exported for review from this workspace"
            raise reader.error(own[0], cause) from None
        seen = min((row.revision for row in own if row.revision is not None), default=0)
        read.append((review, seen, reader.decisions(review, own)))
    summary = SheetSummary()
    for review, seen, decisions in read:
        try:
            _save(store, review, seen, decisions, reviewer, summary)
        except ConflictError as conflict:
            summary.conflicts.append(str(conflict))
    return summary


def _save(
    store: ReviewStore, review: CitationReview, seen: int, decisions: dict[str, Entry],
    reviewer: str, summary: SheetSummary,
) -> None:  # fmt: skip
    """`seen` is the revision that the sheet was written from."""
    standing = {entry.ui: entry for entry in review.entries}
    changes = [e for ui, e in decisions.items() if ui not in standing or _differs(e, standing[ui])]
    is_whole = all(entry.verdict != UNDECIDED for entry in (standing | decisions).values())
    if not changes and (review.is_finished or not (is_whole and decisions)):
        summary.unchanged += 1
        return
    overwritten = {standing[entry.ui].reviewer for entry in changes if entry.ui in standing}
    closed_by = {review.reviewer} if review.is_finished else set()
    if review.revision != seen and (others := (overwritten | closed_by) - {"", reviewer}):
        raise ConflictError(review._replace(reviewer=min(others)))
    saved = store.save(review.id, review.revision, reviewer, changes, is_whole or None)
    summary.finished += saved.is_finished
    summary.unfinished += not saved.is_finished


def _differs(one: Entry, other: Entry) -> bool:
    is_reworded = one.as_heading().medline != other.as_heading().medline
    return one.verdict != other.verdict or (one.verdict == ACCEPTED and is_reworded)


class _Reader:
    def __init__(self, name: str, vocabulary: Vocabulary) -> None:
        self._name, self._vocabulary, self._terms = name, vocabulary, Terms(vocabulary)

    def error(self, row: SheetRow, cause: str) -> InputError:
        return InputError(f"{self._name}, line {row.line}: {cause}")

    def decisions(self, review: CitationReview, rows: Sequence[SheetRow]) -> dict[str, Entry]:
        """A heading that was typed in is accepted, and one that was typed over is rejected."""
        known = {entry.ui: entry for entry in review.entries}
        by_ui = {ui.upper(): entry for ui, entry in known.items()}
        replaced: dict[str, Entry] = {}
        decided: dict[str, Entry] = {}
        for row in rows:
            proposed = by_ui.get(row.ui)
            entry = self._entry(row, proposed, known) if row.heading else None
            is_replaced = proposed is not None and (entry is None or entry.ui != proposed.ui)
            if proposed and is_replaced:
                replaced[proposed.ui] = proposed._replace(verdict=REJECTED)
            if entry is None:
                continue
            is_typed = is_replaced or entry.ui not in known
            if row.is_accepted or (row.is_accepted is None and is_typed):
                verdict = ACCEPTED
            elif row.is_accepted is False and not is_typed:
                verdict = REJECTED
            else:
                continue
            entry = entry._replace(verdict=verdict)
            decided[entry.ui] = self._joined(row, decided.get(entry.ui), entry)
        return replaced | decided

    def _entry(self, row: SheetRow, proposed: Entry | None, known: dict[str, Entry]) -> Entry:
        """As the row words it."""
        if proposed and row.heading == proposed.as_heading().medline:
            return proposed
        # A concept's name may hold a slash or a star, and a type's may be a heading's entry term.
        by_name = {entry.name.lower(): entry for entry in known.values() if entry.kind != HEADING}
        if other := by_name.get(row.heading.lower()) or self._type(row.heading):
            return other
        name, *written = (part.strip() for part in row.heading.split("/"))
        if (number := self._vocabulary.find(name.strip("* "))) is None:
            raise self.error(row, f"{name[:100]!r} is not a heading or a publication type")
        ui = self._vocabulary.uis[number]
        entry = known.get(ui) or Entry(ui, self._vocabulary.names[number])
        subheadings = [self._subheading(row, entry, part) for part in written if part]
        if "*" in name and subheadings and not any(term.major for term in subheadings):
            subheadings[0] = subheadings[0]._replace(major=True)
        return _worded(entry, "*" in row.heading, subheadings)

    def _type(self, name: str) -> Entry | None:
        return self._terms.entry(TYPE_UIS.get(name.lower(), ""))

    def _subheading(self, row: SheetRow, entry: Entry, written: str) -> Term:
        wanted = written.strip("* ").lower().replace(" and ", " & ")
        allowed = [(term.ui, "", term.name) for term in entry.subheadings]
        allowed += [
            (t["ui"], t["code"], t["name"]) for t in self._terms.subheadings_of(entry.ui).values()
        ]
        for ui, code, name in allowed:
            if wanted in (name, code.lower()):
                return Term(ui, name, 1.0, "*" in written)
        raise self.error(row, f"{written[:100]!r} is not a subheading that {entry.name} takes")

    def _joined(self, row: SheetRow, earlier: Entry | None, entry: Entry) -> Entry:
        """One heading may have a row for each of its subheadings."""
        if not earlier:
            return entry
        if earlier.verdict != entry.verdict:
            raise self.error(row, f"{entry.name} is both accepted and rejected for {row.id}")
        subheadings = [*earlier.subheadings, *entry.subheadings]
        return _worded(entry, earlier.major or entry.major, subheadings)


def _worded(entry: Entry, major: bool, subheadings: Iterable[Term]) -> Entry:
    """With each subheading once, in name order, and starred if it ever was."""
    distinct = {term.name: term for term in sorted(subheadings, key=lambda t: (t.name, t.major))}
    return entry._replace(major=major, subheadings=list(distinct.values()))
