"""Weighs every status that the collection asks for against the patient's own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from metaindex.formats.search.documents import ABSTRACTS
from metaindex.search.biomarkers.histology import HISTOLOGY
from metaindex.search.biomarkers.statuses import Requirement, Status, from_term, related, verdict
from metaindex.search.index.mining import Mined
from metaindex.search.query.expansion import Expansion


def with_verdicts(expansion: Expansion, mined: Mined, task: str) -> Expansion:
    known = expansion.statuses
    markers = {marker for status in known for marker in related(status.marker)}
    contradicting, fitting, lacking = [], defaultdict(list), defaultdict(list)
    for term in mined.requirements(sorted(markers)):
        requirement = from_term(term)
        if contradicts(requirement, known, task):
            contradicting.append(term)
        met = (s for s in requirement if s.marker in markers and verdict((s,), known))
        if (status := next(met, None)) and status.what != HISTOLOGY:
            fitting[status.marker].append(term)
            if not status.holds:
                lacking[status.marker].append(term)
    return replace(
        expansion,
        contradicting=tuple(contradicting),
        fitting=list(fitting.values()),
        lacking=list(lacking.values()),
    )


def contradicts(requirement: Requirement, known: Sequence[Status], task: str) -> bool:
    """An abstract on another variant of the patient's gene is not about the opposite status."""
    if task == ABSTRACTS:
        known = [status for status in known if status.holds != requirement[0].holds]
    return verdict(requirement, known) is False
