"""The query tree. Each query is written once in these terms, and each engine compiles it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto

from metaindex.search.analysis import Words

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
NOTHING = Sum(())


def any_of(parts: Iterable[Query]) -> Query:
    return Sum(tuple(parts))


def present(query: Query) -> Query:
    return Every((query,))


def mean_of(parts: Iterable[Query]) -> Query:
    summed = Sum(tuple(parts))
    return Weighted(summed, 1 / max(len(summed.parts), 1))


def leaves(query: Query) -> Iterator[Phrase | Tags | Range]:
    match query:
        case Sum(parts) | Best(parts) | Every(parts):
            for part in parts:
                yield from leaves(part)
        case Without(inner) | Weighted(inner):
            yield from leaves(inner)
        case Ranked(required, inner):
            yield from leaves(required)
            yield from leaves(inner)
        case _:
            yield query


def terms(queries: Iterable[Query]) -> set[Term]:
    found = (leaf for query in queries for leaf in leaves(query) if isinstance(leaf, Phrase))
    return {(leaf.field, word) for leaf in found for word in leaf.words}


def resolved(query: Query, frequencies: Mapping[Term, int], documents: int) -> Query:
    """Scales phrases, and prunes whatever cannot match for want of a term."""

    def resolve(phrase: Phrase) -> Query:
        counts = [frequencies[phrase.field, word] for word in phrase.words]
        if not counts or not all(counts):
            return NOTHING
        if phrase.scale is Scale.BM25:
            return phrase
        if phrase.scale is Scale.RARITY:
            counts = [1]
        idf = sum(math.log(1 + (documents - count + 0.5) / (count + 0.5)) for count in counts)
        return Weighted(Phrase(phrase.field, phrase.words), 1 / (BM25_CEILING * idf))

    return _rewritten(query, resolve)


def _rewritten(query: Query, resolve: Callable[[Phrase], Query]) -> Query:
    match query:
        case Phrase():
            return resolve(query)
        case Tags(_, ()):
            return NOTHING
        case Sum(parts) | Best(parts):
            kept = tuple(p for part in parts if (p := _rewritten(part, resolve)) is not NOTHING)
            return NOTHING if not kept else kept[0] if len(kept) == 1 else type(query)(kept)
        case Every(parts):
            kept = tuple(_rewritten(part, resolve) for part in parts)
            return NOTHING if any(part is NOTHING for part in kept) else Every(kept)
        case Weighted(inner, weight):
            inner = _rewritten(inner, resolve)
            return NOTHING if inner is NOTHING else Weighted(inner, weight)
        case Without(inner):
            return replace(query, query=_rewritten(inner, resolve))
        case Ranked(required, inner):
            return Ranked(_rewritten(required, resolve), _rewritten(inner, resolve))
        case _:
            return query
