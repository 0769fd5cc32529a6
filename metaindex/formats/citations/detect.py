"""Tells an input's format from how it starts, and from its name where that is not enough."""

import re
from pathlib import PurePath

from metaindex.errors import InputError
from metaindex.formats.io.source import Source

ZIP_MAGIC = b"PK\x03\x04"
BY_ENDING = {
    ".xml": "pubmed",
    ".nbib": "nbib",
    ".medline": "nbib",
    ".ris": "ris",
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
XML = re.compile(r"<(?:[?!]|html|xml|Pubmed|Medline)")
JSON = re.compile(r"""\{\s*["'}]|\[\s*[{\]]""")
ARTICLE_LIST = re.compile(r"""["'](?:articles|documents)["']\s*[:=]\s*\[""", re.IGNORECASE)
TAGGED = re.compile(
    r"^(?:(?P<nbib>PMID- )|(?P<ris>TY  ?- )|(?P<ohsumed>\.I +\d+\s*[\r\n]\.[A-Z]))", re.MULTILINE
)
MTI_ROW = re.compile(r"^[^|\n]*\|[^|\n]*\|[^|\n]*\|[-\d. ]+\|[A-Z]{2}[^|\n]*\|", re.MULTILINE)
# Each of these would otherwise pass for one long citation in plain text.
UNSUPPORTED = {
    "a PDF": re.compile(r"\A%PDF-"),
    "RTF": re.compile(r"\A\{\\rtf"),
    "BibTeX": re.compile(r"^@\w+\s*\{", re.MULTILINE),
    "EndNote's tagged format": re.compile(r"^%0 ", re.MULTILINE),
    "Web of Science's tagged format": re.compile(r"\AFN .*\s+VR "),
    "MTI's output": MTI_ROW,
    "PubTator's format": re.compile(r"\A\w+\|t\|"),
    "PubMed's summary or abstract listing": re.compile(r"\A1[.:] (?s:.*)\bPMID:\s+\d"),
}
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
    if named == "pubmed" or XML.match(head):
        return "pubmed"
    if named in ("csv", "tsv"):
        return named
    head = head.replace("\r\n", "\n").replace("\r", "\n")
    if JSON.match(head):
        return _json_layout(head, named)
    if tagged := TAGGED.search(head, 0, PREAMBLE_CHARACTERS):
        return str(tagged.lastgroup)
    return named or _table_or_text(source, head, ending)


def _json_layout(head: str, named: str | None) -> str:
    first_line = head.partition("\n")[0].rstrip()
    if head[0] == "[" or first_line == "{" or ARTICLE_LIST.search(first_line):
        return "bioasq"
    return "jsonl" if named == "jsonl" or first_line.endswith("}") else "bioasq"


def _table_or_text(source: Source, head: str, ending: str) -> str:
    for kind, pattern in UNSUPPORTED.items():
        if pattern.search(head, 0, PREAMBLE_CHARACTERS):
            advice = "export the records as RIS, CSV or PubMed format"
            raise InputError(
                f"{source.name}: this is {kind}, which cannot be read as citations; {advice}"
            )
    if _has_header(head.split("\n")):
        return "csv"
    # A number after a dot, as in 10.1000.123, is no file ending.
    if ending in TEXT_ENDINGS or ending[1:].isdecimal():
        return "text"
    advice = "give the input format, or a usual ending such as .txt, .csv or .ris"
    raise InputError(f"{source.name}: the format is not recognised; {advice}")


def _has_header(lines: list[str]) -> bool:
    from metaindex.formats.citations.fields import LAYOUT
    from metaindex.formats.io.tables import header_candidates

    # In prose, a line may well read "Abstract", or open with "Summary, ".
    return any(
        (known := len(LAYOUT.positions(cells))) > 1 or (known and index == 0 and _are_names(cells))
        for index, _, cells in header_candidates(lines)
    )


def _are_names(cells: list[str]) -> bool:
    return len(cells) > 1 and all(len(cell.split()) <= 3 for cell in cells)
