"""The query tree. Each query is written once in these terms, and each engine compiles it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Generic, TypeVar

from metaindex.search.language.analysis import Words

# BM25's k1 is 1.2 in both engines, so a term's score tends to 2.2 times its IDF.
BM25_CEILING = 2.2


class Scale(Enum):
    BM25 = auto()
    # The IDF is divided out, which leaves 0 to 1 for frequency and length. A rare synonym then
    # counts no more than a common one, and weights learned on one collection hold on another.
    LEVEL = auto()
    # Also 0 to 1 for each word, but only the rarest words can come near 1.
    RARITY = auto()


@dataclass(frozen=True, slots=True)
class Phrase:
    """Terms in a row."""

    field: str
    words: Words
    scale: Scale = Scale.BM25


@dataclass(frozen=True, slots=True)
class Tags:
    """Scores 1 if the field has any of the values."""

    field: str
    values: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Range:
    """Scores 1 if `above` < the field's number <= `at_most`."""

    field: str
    above: float
    at_most: float


@dataclass(frozen=True, slots=True)
class Sum:
    """Matches if any part does. With no parts, it matches nothing."""

    parts: tuple["Query", ...]


@dataclass(frozen=True, slots=True)
class Best:
    """Matches if any part does, with the highest of their scores."""

    parts: tuple["Query", ...]


@dataclass(frozen=True, slots=True)
class Every:
    """Scores 1 if all parts match. With no parts, it matches everything."""

    parts: tuple["Query", ...]


@dataclass(frozen=True, slots=True)
class Without:
    """Scores 1 if the query does not match. Engines have no negative weights."""

    query: "Query"


@dataclass(frozen=True, slots=True)
class Weighted:
    query: "Query"
    weight: float


@dataclass(frozen=True, slots=True)
class Ranked:
    """The documents that match `required`, each with the score that `query` gives it, or 0."""

    required: "Query"
    query: "Query"


Query = Phrase | Tags | Range | Sum | Best | Every | Without | Weighted | Ranked
Term = tuple[str, str]
Result = TypeVar("Result")
NOTHING, EVERYTHING = Sum(()), Every(())


def any_of(parts: Iterable[Query]) -> Query:
    return Sum(tuple(parts))


def present(query: Query) -> Query:
    return Every((query,))


def mean_of(parts: Iterable[Query]) -> Query:
    summed = Sum(tuple(parts))
    return Weighted(summed, 1 / max(len(summed.parts), 1))


class OnceEach(Generic[Result]):
    """Applies `visit(query, self)` just once to each subtree, since clauses share many."""

    def __init__(self, visit: Callable[[Query, "OnceEach[Result]"], Result]) -> None:
        self._visit = visit
        # By identity, as hashing a tree costs a visit. Holding a query keeps its id from reuse.
        self._known: dict[int, tuple[Query, Result]] = {}

    def __call__(self, query: Query) -> Result:
        if (found := self._known.get(id(query))) is None:
            found = self._known[id(query)] = query, self._visit(query, self)
        return found[1]


def with_parts(query: Query, change: Callable[[Query], Query]) -> Query:
    """The same kind of query, with each query directly inside it changed."""
    match query:
        case Sum(parts) | Best(parts) | Every(parts):
            return replace(query, parts=tuple(map(change, parts)))
        case Without(inner) | Weighted(inner):
            return replace(query, query=change(inner))
        case Ranked(required, inner):
            return Ranked(change(required), change(inner))
        case _:
            return query


def assuming(query: Query, matched: Sequence[Query]) -> Query:
    """The query for documents known to match these parts of it, each of which scores 1."""

    def rewrite(part: Query, visit: OnceEach[Query]) -> Query:
        return EVERYTHING if any(part is known for known in matched) else with_parts(part, visit)

    return OnceEach(rewrite)(query)


def terms(queries: Iterable[Query]) -> set[Term]:
    found: set[Term] = set()

    def collect(query: Query, visit: OnceEach[None]) -> None:
        match query:
            case Phrase(field, words):
                found.update((field, word) for word in words)
            case Sum(parts) | Best(parts) | Every(parts):
                for part in parts:
                    visit(part)
            case Without(inner) | Weighted(inner):
                visit(inner)
            case Ranked(required, inner):
                visit(required)
                visit(inner)

    OnceEach(collect)(any_of(queries))
    return found


def resolved(
    queries: Iterable[Query], frequencies: Mapping[Term, int], documents: int
) -> list[Query]:
    """Scales phrases, and prunes whatever cannot match for want of a term."""

    def rewrite(query: Query, resolve: OnceEach[Query]) -> Query:
        match query:
            case Phrase(field, words):
                return _scaled(query, [frequencies[field, word] for word in words], documents)
            case Tags(_, ()):
                return NOTHING
            case Sum(parts) | Best(parts):
                kept = tuple(part for part in map(resolve, parts) if part is not NOTHING)
                return NOTHING if not kept else kept[0] if len(kept) == 1 else type(query)(kept)
            case Every(parts):
                kept = tuple(map(resolve, parts))
                if any(part is NOTHING for part in kept):
                    return NOTHING
                kept = tuple(part for part in kept if not _is_everything(part))
                return Every(kept) if kept else EVERYTHING
            case Weighted(inner, weight):
                inner = resolve(inner)
                return NOTHING if inner is NOTHING else Weighted(inner, weight)
            case Without(inner):
                inner = resolve(inner)
                if inner is NOTHING or inner is EVERYTHING:
                    return EVERYTHING if inner is NOTHING else NOTHING
                return Without(inner)
            case Ranked(required, inner):
                required, inner = resolve(required), resolve(inner)
                return NOTHING if required is NOTHING else Ranked(required, inner)
            case _:
                return query

    return list(map(OnceEach(rewrite), queries))


def _is_everything(query: Query) -> bool:
    return query is EVERYTHING or (isinstance(query, Sum) and any(map(_is_everything, query.parts)))


def _scaled(phrase: Phrase, counts: list[int], documents: int) -> Query:
    if not counts or not all(counts):
        return NOTHING
    if phrase.scale is Scale.BM25:
        return phrase
    if phrase.scale is Scale.RARITY:
        counts = [1]
    idf = sum(math.log(1 + (documents - count + 0.5) / (count + 0.5)) for count in counts)
    return Weighted(Phrase(phrase.field, phrase.words), 1 / (BM25_CEILING * idf))
