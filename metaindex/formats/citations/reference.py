"""Reads what makes a record a reference: its authors, and its place in a journal."""

import re
from collections.abc import Mapping, Sequence

from metaindex.formats.citations.record import Original
from metaindex.formats.io.tables import Row
from metaindex.formats.io.values import as_detail

# A journal's name, then its year, volume, issue and pages, as Embase, Ovid and PubMed write them.
JOURNAL = re.compile(r"(.{2,300}?)(?:\.\s+\d| \([12]\d{3}\))")
PLACES = (
    re.compile(r"\([12]\d{3}\) (?P<volume>\w+)(?::(?P<issue>[\w-]+))?(?: \((?P<pages>[\w-]+)\))?"),
    re.compile(
        r"(?:;|\. )(?P<volume>\d+)[^.;:(]{0,12}(?:\((?P<issue>[^()]{1,30})\))?"
        r"(?::| \(pp )(?P<pages>[\w-]+)"
    ),
)
# Not a volume or a page.
YEAR = re.compile(r"(?<=[ (])(?:1[89]|20)\d\d(?=[ ).;]|$)")
NAME_AND_INITIALS = re.compile(r"([^,]{2,80}) ((?:[A-Z][. -]{0,2}){1,4})")
# RIS's word for each kind of work, by a word in other formats' names for it.
KINDS = {
    "CHAP": re.compile("section|chapter|incollection|inbook"),
    "CONF": re.compile("conference ?p|proceedings"),
    "THES": re.compile("thesis|dissertation"),
    "RPRT": re.compile("^(?:tech)?report"),
    "BOOK": re.compile("^(?:edited )?book$|^b$"),
}


def journal_in_source(values: Mapping[str, object]) -> str:
    """A column named Source holds a whole reference, a journal's name, or a database's."""
    source = as_detail(values.get("source"))
    if found := JOURNAL.match(source):
        return found[1]
    is_cochrane = as_detail(values.get("id")).startswith("CN-")
    return source if "volume" in values or is_cochrane else ""


def year_in_source(values: Mapping[str, object]) -> str:
    found = YEAR.search(as_detail(values.get("source")))
    return found[0] if found else ""


def original_of(row: Row, keywords: Sequence[str]) -> Original:
    values = row.values
    source = as_detail(values.get("source"))
    place = next((found.groupdict() for each in PLACES if (found := each.search(source))), {})
    volume, issue, pages, first, last = (
        as_detail(values.get(role)) or place.get(role) or ""
        for role in ("volume", "issue", "pages", "first_page", "last_page")
    )
    kind = as_detail(values.get("kind")).lower()
    return Original(
        next((name for name, words in KINDS.items() if words.search(kind)), "JOUR"),
        [_surname_first(name) for name in _authors(values.get("authors")) if name],
        volume,
        issue,
        "-".join(filter(None, [first, last])) or pages,
        keywords,
        str(values.get("ris", "")),
        row._replace(values={}) if row.header else None,
    )


def _authors(value: object) -> list[str]:
    if isinstance(value, list) and len(value) != 1:
        return list(map(as_detail, value))
    text = as_detail(value)
    if ";" in text or "|" in text or (" and " in text and text.count(",") != 1):
        # Ovid follows a name with the numbers of its institutions.
        return [name.strip(" ,0123456789") for name in re.split(r"[;|]| and ", text)]
    names = text.split(", ")
    return names if all(map(NAME_AND_INITIALS.fullmatch, names)) else [text]


def _surname_first(name: str) -> str:
    """Without the comma, a reference manager takes the initials of "Owl AB" for the surname."""
    if not (found := NAME_AND_INITIALS.fullmatch(name)):
        return name
    return f"{found[1]}, {''.join(f'{letter}.' for letter in found[2] if letter.isalpha())}"
