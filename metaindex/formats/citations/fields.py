"""Makes citations from the rows of a table or the objects of a JSON file."""

from collections.abc import Iterable, Iterator, Mapping

from metaindex.formats.citations.record import Citation
from metaindex.formats.io.source import Source
from metaindex.formats.io.tables import Layout, Row
from metaindex.formats.io.values import (
    BadValueError,
    as_date,
    as_headings,
    as_pmid,
    as_text,
    one_line,
    split_headings,
)

LAYOUT = Layout(
    {
        "pmid": "pmid pubmedid medlinepmid",
        "id": "id identifier recordid articleid documentid docid citationid refid key uid ui "
        "accessionnumber eid utuniquewosid recordnumber",
        "doi": "doi",
        "title": "title articletitle documenttitle primarytitle titles ti",
        "abstract": "abstract abstracttext abstractnote abstracts ab text summary",
        "journal": "journal journaltitle journalname journalbook sourcetitle publicationtitle jt",
        "affiliation": "affiliation affiliations",
        "date": "datecompleted date publicationdate pubdate year publicationyear pubyear py",
        "names": "mesh meshheadings meshterms meshmajor meshheading meshsubjectheadings "
        "meshdescriptors headings headingnames mh",
        "uis": "meshuis meshui meshids meshid headinguis descriptoruis uis",
    },
    needs=[["title", "abstract"]],
)


def from_rows(rows: Iterable[Row], source: Source) -> Iterator[Citation]:
    for number, (line, values, problem) in enumerate(rows, 1):
        identifier = ""
        try:
            identifier = _identifier(values)
            if problem:
                raise BadValueError(problem)
            citation = _citation(values, identifier or source.made_up_id(number), line)
        except BadValueError as error:
            identifier = identifier or source.made_up_id(number)
            citation = Citation(identifier, line=line, problem=str(error))
        yield citation


def _identifier(values: Mapping[str, object]) -> str:
    pmid = as_text(values.get("pmid"))
    return as_pmid(pmid) if pmid else as_text(values.get("id")) or as_text(values.get("doi"))


def _citation(values: Mapping[str, object], identifier: str, line: int) -> Citation:
    uis, names = _headings(values.get("names"))
    if "uis" in values and (given := _headings(values["uis"]))[0]:
        # The two columns need not be in one order, so the UIs stand alone.
        uis, names = given
    return Citation(
        identifier,
        _prose(values.get("title")),
        _prose(values.get("abstract")),
        _detail(values.get("journal")),
        _detail(values.get("affiliation")),
        as_date(_detail(values.get("date"))),
        heading_uis=uis,
        heading_names=names,
        line=line,
        declares_pmid=bool(as_text(values.get("pmid"))),
        doi=_detail(values.get("doi")),
    )


def _prose(value: object) -> str:
    return one_line(" ".join(map(as_text, value)) if isinstance(value, list) else as_text(value))


def _detail(value: object) -> str:
    """A field that the record can do without, should it have a shape that we do not know."""
    try:
        return _prose(value)
    except BadValueError:
        return ""


def _headings(value: object) -> tuple[list[str], list[str]]:
    if not isinstance(value, list):
        return as_headings(split_headings(as_text(value))) if value else ([], [])
    return as_headings(
        as_text(item.get("ui") or item.get("name") or item if isinstance(item, dict) else item)
        for item in value
    )
