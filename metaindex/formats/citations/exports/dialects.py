"""The formats of tagged text, each as a table of its tags."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from metaindex.formats.citations.columns import NAMES, WOS_TAGS
from metaindex.formats.citations.exports import quirks


class Dialect(NamedTuple):
    # Found in a file of this format, and in no other.
    sign: re.Pattern[str]
    # The start of a line that opens a field. Its first group is the tag, and the value follows.
    tag: re.Pattern[str]
    # Each role's tags, best first. `fields` says what each role means.
    roles: Mapping[str, str]
    # A record opens with this tag or, where there is none, after a line such as `<1>`.
    opening: str = ""
    numbering: re.Pattern[str] | None = None
    closing: str | None = None
    # Whether a field goes on only in lines that are indented.
    indented: bool = False
    # Whether tags are words, as in a table's header.
    spelled_out: bool = False
    # The tags under which each line is an item.
    listed: tuple[str, ...] = ()
    settle: Callable[[dict[str, Any]], str | None] = quirks.none


def _sign(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.MULTILINE)


# A word processor may have swapped in no-break spaces and a longer dash.
DASH = r"[-\u2013](?:\s|$)"
OVID_NUMBER = re.compile(r"\s*<\d+(?:\. ?)?>\s*$")
LABEL = re.compile(r"([A-Za-z][^\d.]{1,79}?)\s*$")
LABELS = NAMES | {"affiliation": "institution authoraddresses"}

NBIB = Dialect(
    _sign(r"^PMID- "),
    re.compile(rf"([A-Z]{{4}}|[A-Z]{{3}}(?=\s)|[A-Z]{{2}}(?=\s\s))\s{{0,2}}{DASH}"),
    {
        "pmid": "PMID",
        "labelled_ids": "AID LID",
        "title": "TI BTI",
        "original_title": "TT",
        "abstract": "AB",
        "other_abstract": "OAB",
        "other_language": "OABL",
        "journal": "JT TA",
        "affiliation": "AD",
        "completed": "DCOM",
        "date": "DP",
        "status": "STAT",
        "headings": "MH",
        "publication_types": "PT",
        "substances": "RN",
        "supplementary_concepts": "PS RS OS",
        "author_keywords": "OT",
        "keyword_owners": "OTO",
        "notes": "GN",
        "language": "LA",
        "authors": "FAU AU CN",
        "volume": "VI",
        "issue": "IP",
        "pages": "PG",
    },
    opening="PMID",
    settle=quirks.nbib,
)
RIS = Dialect(
    _sign(r"^TY\s\s?[-\u2013] "),
    re.compile(rf"([A-Z][A-Z0-9])\s\s?{DASH}"),
    {
        "pmid": "PM",
        "id": "ID AN",
        "accession": "AN",
        "embase_pmid": "C5",
        "scopus_pmid": "C2",
        "labelled_ids": "AN C2 C3 M2 L3",
        "links": "UR",
        "doi": "DO",
        "title": "TI T1 CT BT",
        "abstract": "AB N2",
        "journal": "JF T2 JO JA J2",
        "affiliation": "AD",
        "date": "DA",
        "year": "PY Y1",
        "keywords": "KW",
        "database": "DB DP",
        "notes": "N1 RN",
        "language": "LA",
    },
    opening="TY",
    closing="ER",
    listed=("KW",),
    settle=quirks.ris,
)
ENDNOTE = Dialect(
    _sign(r"^%0 \w"),
    re.compile(r"%([A-Z0-9!#$&()*+<=>?@\[\]^~])(?:\s|$)"),
    {
        "id": "M F",
        "accession": "M",
        "labelled_ids": "M 2",
        "links": "U",
        "doi": "R",
        "title": "T",
        "abstract": "X",
        "journal": "J B",
        "affiliation": "+",
        "date": "8",
        "year": "D",
        "keywords": "K",
        "database": "~ W",
        "notes": "Z <",
        "language": "G",
        "kind": "0",
        "authors": "A",
        "volume": "V",
        "issue": "N",
        "pages": "P",
    },
    opening="0",
    listed=("K",),
)
WOS = Dialect(
    _sign(r"^FN .*\s+VR \d|^PT [A-Z] *\s+(?:AU|TI|AN|CA|BE) "),
    re.compile(r"([A-Z][A-Z0-9])(?:[ \xa0]|$)"),
    WOS_TAGS,
    opening="PT",
    closing="ER",
    indented=True,
    listed=("AU", "AF", "MH"),
)
MEDLARS = Dialect(
    _sign(r"^ *<\d+(?:\. ?)?>\s+(?:.*\n+)?[A-Z]{2} +- |^UI  - \d+\s+[A-Z]{2}  - "),
    re.compile(rf"([A-Z][A-Z0-9])\s\s?{DASH}"),
    {
        "pmid": "PM",
        "id": "UI AN",
        "accession": "UI",
        "doi": "DO",
        "title": "TI",
        "abstract": "AB",
        "source": "SO",
        "affiliation": "IN",
        "date": "DP",
        "year": "YR",
        "subjects": "MH",
        "indexing_method": "IG",
        "types": "PT",
        "author_keywords": "KW KF",
        "database": "DB ST",
        "language": "LG",
        "authors": "FA AU",
    },
    opening="UI",
    numbering=OVID_NUMBER,
    indented=True,
    listed=("MH", "PT", "KW", "FA", "AU"),
    settle=quirks.ovid,
)
OVID = Dialect(
    _sign(r"^ *<\d+(?:\. ?)?>\s+(?:.*\n+)?[A-Z][\w ]+\n+[ \t]+\S"),
    LABEL,
    LABELS
    | {
        "accession": "uniqueidentifier",
        "types": "publicationtype",
        "database": "database status",
        "authors": "authorsfullname authors author",
    },
    numbering=OVID_NUMBER,
    indented=True,
    spelled_out=True,
    listed=("meshsubjectheadings", "publicationtype", "keywordheading", "authorsfullname"),
    settle=quirks.ovid,
)
EMBASE = Dialect(
    _sign(r"^RECORD \d+\s+(?:.*\n+)?[A-Z][A-Z ]+\n+[ \t]+\S"),
    LABEL,
    LABELS,
    numbering=re.compile(r"RECORD \d+\s*$"),
    indented=True,
    spelled_out=True,
)
OHSUMED = Dialect(
    _sign(r"^\.I +\d+\s+\.[A-Z]"),
    re.compile(r"\.([A-Z])(?:(?<=I)\s+\d+)?\s*$"),
    {"id": "U", "title": "T", "abstract": "W", "ohsumed_source": "S", "ohsumed_headings": "M"},
    opening="I",
    settle=quirks.ohsumed,
)
DIALECTS = {
    "nbib": NBIB,
    "ris": RIS,
    "endnote": ENDNOTE,
    "wos": WOS,
    "medlars": MEDLARS,
    "ovid": OVID,
    "embase": EMBASE,
    "ohsumed": OHSUMED,
}
