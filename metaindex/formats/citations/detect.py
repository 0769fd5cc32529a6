"""Tells an input's format from how it starts, and from its name where that is not enough."""

import re
from pathlib import PurePath

from metaindex.errors import InputError
from metaindex.formats.citations.columns import CitationLayout
from metaindex.formats.citations.exports.dialects import DIALECTS
from metaindex.formats.io.source import Source
from metaindex.formats.io.tables import header_candidates

ZIP_MAGIC = b"PK\x03\x04"
BY_ENDING = {
    ".xml": "pubmed",
    ".nbib": "nbib",
    ".medline": "nbib",
    ".ris": "ris",
    ".enw": "endnote",
    ".ciw": "wos",
    ".bib": "bibtex",
    ".bibtex": "bibtex",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "bioasq",
}
TEXT_ENDINGS = ("", ".txt", ".text", ".md")
XML = re.compile(r"<(?:[?!]|html|xml|Pubmed|Medline|records)")
ENDNOTE_XML = re.compile(r"(?:<[?!][^<>]*>\s*)*<(?:xml|records)[\s>]")
BIBTEX_ENTRY = re.compile(r"^[ \t]*@[A-Za-z][A-Za-z ]{1,30}[{(]", re.MULTILINE)
JSON = re.compile(r"""\{\s*["'}]|\[\s*[{\]]""")
ARTICLE_LIST = re.compile(r"""["'](?:articles|documents)["']\s*[:=]\s*\[""", re.IGNORECASE)
SIGNS = {name: dialect.sign for name, dialect in DIALECTS.items()} | {"bibtex": BIBTEX_ENTRY}
MTI_ROW = re.compile(r"^[^|\n]*\|[^|\n]*\|[^|\n]*\|[-\d. ]+\|[A-Z]{2}[^|\n]*\|", re.MULTILINE)
EXPORT_AGAIN = "export the records as RIS, CSV or PubMed format"
# Each of these would otherwise pass for one long citation in plain text: its name, sign and remedy.
UNSUPPORTED = (
    ("a PDF", r"\A%PDF-", EXPORT_AGAIN),
    ("RTF", r"\A\{\\rtf", EXPORT_AGAIN),
    ("MTI's output", MTI_ROW.pattern, EXPORT_AGAIN),
    ("a listing of our own suggestions", r"^ +Score  Heading +UI ", "give the file it came from"),
    ("PubTator's format", r"\A\w+\|t\|", EXPORT_AGAIN),
    (
        "PubMed's summary or abstract listing",
        r"\A1[.:] (?s:.*)\bPMID:\s+\d",
        "in PubMed, choose Save and the format PubMed",
    ),
    ("Scopus's plain text", r"\AScopus\s+EXPORT DATE|^SOURCE: Scopus", "in Scopus, export RIS"),
    ("RefWorks's tagged format", r"^RT [A-Z].*\s+[A-Z][A-Z0-9] ", "in RefWorks, export RIS"),
    (
        "a list of PMIDs or DOIs",
        r"(?i)\A(?:(?:pmids?|dois?|\d{1,9}|(?:https?://\S{1,40}?|doi:)?10\.\d{4,9}/\S++"
        r"|https?://pubmed\S++)(?:[\s,;:]++|\Z))++\Z",
        "paste the list into PubMed's search box, then choose Save and the format PubMed",
    ),
)
OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"
PREAMBLE_CHARACTERS = 4_000


def detect_format(source: Source) -> str:
    start = source.stream.peek(4)[:4]
    if start == ZIP_MAGIC:
        return "xlsx"
    if start == OLD_OFFICE_MAGIC:
        cause = "this is an old or password-protected Office file; save it as xlsx or CSV"
        raise InputError(f"{source.name}: {cause}")
    if not start:
        raise InputError(f"{source.name}: the input is empty")
    ending = PurePath(source.name.lower().removesuffix(".gz")).suffix
    named = BY_ENDING.get(ending)
    head = source.head().lstrip()
    if ENDNOTE_XML.match(head):
        return "endnote-xml"
    if XML.match(head):
        return "pubmed"
    head = head.replace("\r\n", "\n").replace("\r", "\n")
    if JSON.match(head) and named not in ("csv", "tsv"):
        return _json_layout(head, named)
    signs = sorted((at.start(), name) for name, sign in SIGNS.items() if (at := sign.search(head)))
    # A table's cell may quote a record.
    if signs and not _has_header(head[: signs[0][0]].split("\n")):
        return signs[0][1]
    if named in ("csv", "tsv"):
        return _table(head)
    _refuse_unsupported(source, head)
    if named in SIGNS and not _has_header(head.split("\n")[:1]):
        return named
    return named if named and named not in SIGNS else _table_or_text(source, head, ending)


def _json_layout(head: str, named: str | None) -> str:
    first_line = head.partition("\n")[0].rstrip()
    if head[0] == "[" or first_line == "{" or ARTICLE_LIST.search(first_line):
        return "bioasq"
    return "jsonl" if named == "jsonl" or first_line.endswith("}") else "bioasq"


def _refuse_unsupported(source: Source, head: str) -> None:
    # Whole lines only, so that a list of ids is not cut within one.
    start = (
        head if len(head) < PREAMBLE_CHARACTERS else head[:PREAMBLE_CHARACTERS].rsplit("\n", 1)[0]
    )
    for kind, sign, advice in UNSUPPORTED:
        if re.search(sign, start, re.MULTILINE):
            raise InputError(
                f"{source.name}: this is {kind}, which cannot be read as citations; {advice}"
            )


def _table(head: str) -> str:
    """Both are read alike, so this only names the format for the user."""
    return "tsv" if "\t" in head.partition("\n")[0] else "csv"


def _table_or_text(source: Source, head: str, ending: str) -> str:
    if _has_header(head.split("\n")):
        return _table(head)
    # A number after a dot, as in 10.1000.123, is no file ending.
    if ending in TEXT_ENDINGS or ending[1:].isdecimal():
        return "text"
    advice = "give the input format, or a usual ending such as .txt, .csv or .ris"
    raise InputError(f"{source.name}: the format is not recognised; {advice}")


def _has_header(lines: list[str]) -> bool:
    layout = CitationLayout()
    # In prose, a line may well read "Abstract", or open with "Summary, ".
    return any(
        (known := len(layout.positions(cells))) > 1 or (known and index == 0 and _are_names(cells))
        for index, _, cells in header_candidates(lines)
    )


def _are_names(cells: list[str]) -> bool:
    return len(cells) > 1 and all(len(cell.split()) <= 3 for cell in cells)
