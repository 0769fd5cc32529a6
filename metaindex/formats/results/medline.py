"""What the writers of whole records share: PubMed XML, PubMed's text format and MARCXML."""

import re
from collections.abc import Iterable, Iterator

from metaindex.formats.citations.indexing import MACHINE_NOTE, OWN_ID_NOTE, REVIEWED_NOTE
from metaindex.formats.results.suggestions import Heading, Suggestion

NOT_IN_XML = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def records_among(suggestions: Iterable[Suggestion]) -> Iterator[Suggestion]:
    """These formats have no place for a deletion notice or for a record that could not be read."""
    return (each for each in suggestions if not (each.citation.problem or each.citation.deleted))


def printable(text: str) -> str:
    return NOT_IN_XML.sub(" ", text)


def in_name_order(suggestion: Suggestion) -> list[Heading]:
    return sorted(suggestion.headings, key=lambda heading: heading.name.lower())


def indexer_note(suggestion: Suggestion) -> str:
    return REVIEWED_NOTE if suggestion.is_reviewed else MACHINE_NOTE


def notes_on(suggestion: Suggestion) -> list[str]:
    own_id = "" if suggestion.citation.declares_pmid else OWN_ID_NOTE
    return list(filter(None, [indexer_note(suggestion), suggestion.flag_note, own_id]))
