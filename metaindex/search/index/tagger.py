"""Tags the genes and diseases in a batch of texts with their concepts' ids."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from metaindex.arrays import Array
from metaindex.search.language.knowledge import GENE, Concept
from metaindex.text.matcher import TermMatcher
from metaindex.text.tokens import Tokens
from metaindex.text.words import LONGEST_ACRONYM

SHORTEST_TERM = 3


class Tagger:
    """One vocabulary's terms. The longest match wins, and a preferred name beats a synonym."""

    def __init__(self, concepts: Sequence[Concept], others: Iterable[str] = ()) -> None:
        """`others` are names of other things, inside which a term is no mention."""
        ranked = sorted(concepts, key=lambda concept: len(concept.synonyms))
        entries = [(name, "") for name in others]
        entries += [(term, concept.id) for concept in ranked for term in _synonyms(concept)]
        entries += [(concept.name, concept.id) for concept in ranked]
        entries = [entry for entry in entries if _is_distinctive(*entry)]
        self._matcher, phrases = TermMatcher.build([term for term, _ in entries] or ["none"])
        owners = dict(zip(phrases.tolist(), (owner for _, owner in entries), strict=False))
        self._ids = np.array([owners.get(n, "") for n in range(len(self._matcher))], object)

    def tags(self, tokens: Tokens, denied: Array | None = None) -> list[str]:
        """For each text, the id of each mention that is not denied, with spaces between."""
        matches = self._matcher.find(tokens)
        kept = matches.longest if denied is None else matches.longest & ~denied[matches.start]
        ids = self._ids[matches.phrase[kept]].tolist()
        bounds = np.searchsorted(matches.text[kept], np.arange(len(tokens.bounds))).tolist()
        return [" ".join(filter(None, ids[start:end])) for start, end in pairwise(bounds)]


def _synonyms(concept: Concept) -> Iterable[str]:
    return (*concept.synonyms, *(name for name in concept.full_names[:1] if " " in name))


def _is_distinctive(term: str, concept_id: str) -> bool:
    # The matcher ignores the case of longer words, so the gene IMPACT would be everywhere.
    may_be_a_word = term.isalpha() and (len(term) > LONGEST_ACRONYM or term[1:].islower())
    return len(term) >= SHORTEST_TERM and not (concept_id.startswith(GENE) and may_be_a_word)
