"""Reads EndNote XML, which Zotero and Mendeley also write."""

from collections.abc import Iterator

from metaindex.formats.citations.exports.tags import TagTable
from metaindex.formats.io.source import Source
from metaindex.formats.io.tables import Row
from metaindex.formats.io.xml import Element, iter_records, line_of, text_of

TAGS = TagTable(
    {
        "id": "rec-number accession-num",
        "accession": "accession-num",
        "labelled_ids": "accession-num custom2 custom3",
        "links": "url",
        "doi": "electronic-resource-num",
        "title": "title",
        "abstract": "abstract",
        "journal": "secondary-title full-title alt-title",
        "affiliation": "auth-address",
        "date": "date",
        "year": "year",
        "keywords": "keyword",
        "database": "remote-database-name remote-database-provider",
        "notes": "notes research-notes",
        "language": "language",
        "authors": "author",
        "volume": "volume",
        "issue": "number",
        "pages": "pages",
    }
)


def read_endnote_xml(source: Source) -> Iterator[Row]:
    for record in iter_records(
        source.stream, source.name, ["xml", "records"], ["record"], "records"
    ):
        fields: dict[str, list[str]] = {}
        for element in record.iter(*TAGS.known):
            if _is_wanted(element) and (text := text_of(element)):
                fields.setdefault(str(element.tag), []).append(text)
        kind = record.find("ref-type")
        values = TAGS.pick(fields) | {"kind": None if kind is None else kind.get("name")}
        yield Row(line_of(record), values)


def _is_wanted(element: Element) -> bool:
    """Editors and translators are each an <author> too."""
    return element.tag != "author" or next(element.iterancestors("authors"), None) is not None
