"""Makes citations from records' values, whatever format they were read from.

A value is text, a number or a list, under a role. Most roles are named as in `Citation`. The rest:
`accession` is a PMID if the `database` is MEDLINE; `labelled_ids` and `links` may hold a PMID or a
DOI; `completed` is the date of indexing; `source` is the journal with volume and pages; `keywords`
may mix the authors' with an indexer's and with our own suggestions, which `notes` then lists.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from metaindex.formats.citations import indexing
from metaindex.formats.citations.cleaning import clean_abstract, clean_title
from metaindex.formats.citations.identifiers import doi_of, identify, is_from_medline
from metaindex.formats.citations.options import ReadOptions
from metaindex.formats.citations.record import AUTOMATED, Citation, in_medline_form
from metaindex.formats.citations.reference import journal_in_source, original_of, year_in_source
from metaindex.formats.citations.summary import FileSummary
from metaindex.formats.io.source import made_up_id
from metaindex.formats.io.tables import Row
from metaindex.formats.io.values import (
    BadValueError,
    as_date,
    as_detail,
    as_headings,
    as_prose,
    as_text,
    one_line,
    split_headings,
)

Values = Mapping[str, object]

# At the end of the text before a colon.
SECTION_LABEL, LONGEST_LABEL = re.compile(r"(?:^|[.?!)] )([A-Z][A-Z ,/&()-]{2,60})$"), 61
# Ovid's way with a subheading, as in "*Sleep/de [Drug Effects]".
OVID_HEADING = re.compile(r"(\*?)([^/]+)/[a-z]{2}(?:, [a-z]{2})* \[(.+)\]")
# A table that we gave headings, saved with them as text.
SCORED = re.compile(r"""\bscore['"]?\s*[:=]""")
# MEDLINE's code is the first three letters of a language's English name, but for these.
LANGUAGES = {"japanese": "jpn", "romanian": "rum", "serbian": "srp", "slovenian": "slv"} | {
    **{"en": "eng", "de": "ger", "fr": "fre", "es": "spa", "pt": "por", "it": "ita"},
    **{"nl": "dut", "ru": "rus", "zh": "chi", "ja": "jpn", "pl": "pol", "ko": "kor"},
}
WORDS_OF_A_REMARK = 5
KEYWORDS_HINT = (
    "Keywords that look like MeSH were not read as headings;"
    " if they are an indexer's, add --keywords-as-headings"
)


def from_rows(
    rows: Iterable[Row], options: ReadOptions, summary: FileSummary, originals: bool = False
) -> Iterator[Citation]:
    for number, row in enumerate(_without_remarks(rows, summary), 1):
        citation = Citation(made_up_id(summary.name, number), line=row.line)
        keywords: list[str] = []
        try:
            identifier, declares_pmid = identify(row.values)
            citation = Citation(identifier or citation.pmid, line=row.line)
            if row.problem:
                raise BadValueError(row.problem)
            keywords = _terms(row.values.get("keywords"))
            headings = _headings(row, keywords, options, summary)
            citation = _citation(row, citation.pmid, declares_pmid, headings, options)
        except BadValueError as error:
            citation = citation._replace(problem=str(error))
        if row.header:
            summary.count_columns(row, citation)
        if originals:
            all_keywords = [*keywords, *(citation.keywords or ())]
            citation = citation._replace(original=original_of(row, all_keywords))
        yield citation


def _without_remarks(rows: Iterable[Row], summary: FileSummary) -> Iterator[Row]:
    """Screening tools divide a table with a sentence that stands alone in the first column."""
    for row in rows:
        is_alone = row.header and row.header.is_table and not row.problem and not any(row.cells[1:])
        has_text = row.values.get("title") or row.values.get("abstract")
        if is_alone and not has_text and len(str(row.cells[0]).split()) >= WORDS_OF_A_REMARK:
            summary.hints.setdefault("remark", f"Row {row.line} is a remark, and was left out")
        else:
            yield row


def _citation(
    row: Row, identifier: str, declares_pmid: bool, headings: list[str], options: ReadOptions
) -> Citation:
    values = row.values
    uis, names = as_headings(headings)
    if "uis" in values and (given := as_headings(_heading_items(values["uis"])))[0]:
        # The two columns need not be in one order, so the UIs stand alone.
        uis, names = given
    abstract = clean_abstract(as_prose(values.get("abstract")))
    completed = as_date(as_detail(values.get("completed")))
    published = as_date(as_detail(values.get("date"))) or as_date(as_detail(values.get("year")))
    published = published or as_date(year_in_source(values))
    stated = _stated_method(values) or options.indexed_by
    medline_headings = in_medline_form(list(map(_as_medline_writes, headings)))
    # Other databases have kinds of publication and chemicals of their own.
    types = _terms(values.get("publication_types")) if names else []
    is_whole = bool(medline_headings and types)
    chemicals, concepts = (
        _terms(values.get(role)) or ([] if is_whole and role in values else None) if names else None
        for role in ("chemicals", "supplementary_concepts")
    )
    return Citation(
        identifier,
        clean_title(as_prose(values.get("title"))),
        abstract,
        as_detail(values.get("journal")) or journal_in_source(values),
        as_detail(values.get("affiliation")),
        completed or published,
        as_detail(values.get("status")),
        indexing.indexing_method(stated, completed, published),
        uis,
        names,
        line=row.line,
        declares_pmid=declares_pmid,
        doi=doi_of(values),
        medline_headings=medline_headings,
        publication_types=types or None,
        chemicals=chemicals,
        supplementary_concepts=concepts,
        keywords=_terms(values["author_keywords"]) if "author_keywords" in values else None,
        section_labels=_section_labels(abstract) if abstract else None,
        language=_language(as_detail(values.get("language"))),
        year=published.year if published else None,
    )


def _section_labels(abstract: str) -> list[str]:
    ends = (part[-LONGEST_LABEL - 2 :] for part in abstract.split(": ")[:-1])
    return [found[1] for end in ends if end[-2:].isupper() and (found := SECTION_LABEL.search(end))]


def _stated_method(values: Values) -> str | None:
    if indexing.MACHINE_NOTE in (notes := as_detail(values.get("notes"))):
        return AUTOMATED
    if indexing.REVIEWED_NOTE in notes:
        return indexing.CURATED
    return indexing.STATED_METHODS.get(as_detail(values.get("indexing_method")).lower())


def _headings(
    row: Row, keywords: Sequence[str], options: ReadOptions, summary: FileSummary
) -> list[str]:
    """The record's own indexing, with its stars and subheadings."""
    values = row.values
    if not keywords and not values.get("headings"):
        return []
    if indexing.PROGRAM in as_detail(values.get("database")):
        return []
    notes = str(values["ris"]) if "ris" in values else as_detail(values.get("notes"))
    if headings := _heading_items(values.get("headings")):
        return indexing.without_suggestions(headings, notes)
    keywords = indexing.without_suggestions(keywords, notes)
    if not row.header and is_from_medline(values):
        if headings := indexing.mesh_among(keywords):
            return headings
        # A record that NLM has not indexed has only its authors' keywords.
        keywords = keywords if indexing.has_mesh(keywords) else []
    if options.keywords_as_headings:
        return keywords
    if "keywords" not in summary.hints and indexing.has_mesh(keywords):
        summary.hints["keywords"] = KEYWORDS_HINT
    return []


def _heading_items(value: object) -> list[str]:
    """Headings that have a score are some program's suggestions."""
    if not isinstance(value, list):
        text = as_text(value)
        items = [] if not text or SCORED.search(text) else split_headings(text)
    else:
        items = [
            as_text(item.get("ui") or item.get("name") or item if isinstance(item, dict) else item)
            for item in value
            if not (isinstance(item, dict) and "score" in item)
        ]
    return list(filter(None, map(one_line, items)))


def _terms(value: object) -> list[str]:
    if not value:
        return []
    texts = map(as_detail, value) if isinstance(value, list) else split_headings(_lines(value))
    return [term for text in texts for part in text.split(";") if (term := part.strip())]


def _lines(value: object) -> str:
    return "" if isinstance(value, dict) else as_text(value)


def _as_medline_writes(heading: str) -> str:
    if heading.endswith("]") and (found := OVID_HEADING.fullmatch(heading)):
        star, name, subheadings = found.groups()
        return "".join([name, *(f"/{star}{each}" for each in subheadings.lower().split(", "))])
    return heading.rstrip("/")


def _language(text: str) -> str | None:
    """The first, where there are several."""
    name = re.split(r"\W", text.lower(), maxsplit=1)[0] if text else ""
    return LANGUAGES.get(name, name[:3]) or None
