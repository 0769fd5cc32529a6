"""Reads plain text: a whole file as one citation, or each line as one."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from metaindex.errors import InputError
from metaindex.formats.citations.cleaning import clean_abstract, clean_title
from metaindex.formats.citations.record import MAX_TEXT_CHARACTERS, Citation
from metaindex.formats.citations.summary import FileSummary
from metaindex.formats.io.source import Source, made_up_id
from metaindex.formats.io.values import one_line

MAX_TITLE_CHARACTERS = 400
TITLE_LABEL = re.compile(r"title\s*:\s*", re.IGNORECASE)
ABSTRACT_LABEL = re.compile(r"^abstract\s*:\s*", re.IGNORECASE)
# A label at a line's start, in any of the ways that tagged formats write one.
FIELD_LABEL = re.compile(
    r"([A-Z][A-Za-z /]{0,30}):|([A-Z][A-Z0-9]{1,3}) +- |(%\w) |([A-Z][A-Z0-9]) "
)
TEXT_LABELS = frozenset({"title", "abstract", "ti", "t1", "ab"})
NUMBERING = re.compile(
    r"\W{0,3}(?:(?:record|document|result|reference|citation|item)\W{0,3}\d+(?: of \d+)?\W{0,3}"
    r"|<\d+>)$",
    re.IGNORECASE,
)
# Volume and pages after a year, a year in brackets after the authors, a DOI or a PMID.
REFERENCE = re.compile(
    r"\b[12]\d{3}[ \w]{0,8}; ?\d+(?:\([^()]{1,12}\))?: ?\w|\([12]\d{3}[a-z]?\)\. |^\([12]\d{3}\) "
    r"|\b10\.\d{4,9}/|\bPMID\b"
)
# Few abstracts have this many paragraphs, or three of this length.
MANY_PARAGRAPHS, LONG_PARAGRAPH = 12, 900


def read_text(source: Source, summary: FileSummary, is_named: bool) -> Iterator[Citation]:
    """Unless the user has named the format, text that looks like many records is refused."""
    lines, size = [], 0
    for number, line in source.lines():
        size += len(line)
        if size > MAX_TEXT_CHARACTERS:
            raise source.error(
                number,
                f"plain text is one citation, of at most {MAX_TEXT_CHARACTERS:,} characters; "
                "for one citation a line, give the input format 'lines'",
            )
        lines.append(line)
    filled = [line.strip() for line in lines if line.strip()]
    if not is_named and (sign := _sign_of_many(filled)):
        raise InputError(
            f"{source.name}: this looks like many records, since {sign}; export them as RIS or CSV."
            " If it is one citation, add --input-format text; if one a line, --input-format lines"
        )
    if not is_named and len(filled) > 2:
        summary.hints["lines"] = (
            f"Its {len(filled):,} lines were read as one citation;"
            " for one a line, add --input-format lines"
        )
    yield citation_from_text(made_up_id(source.name, 1), "".join(lines))


def _sign_of_many(lines: list[str]) -> str | None:
    matches = filter(None, map(FIELD_LABEL.match, lines))
    labels = Counter(found[found.lastindex or 0].lower() for found in matches)
    labels.update(line.lower() for line in lines if line.lower() in TEXT_LABELS)
    repeated = [label for label, count in labels.items() if count > 1]
    # By chance, two wrapped lines of one abstract may open with the same abbreviation.
    if len(repeated) > 2 or TEXT_LABELS.intersection(repeated):
        return "its fields come more than once"
    if sum(bool(NUMBERING.match(line)) for line in lines) > 1:
        return "its records are numbered"
    references = sum(bool(REFERENCE.search(line)) for line in lines)
    if references > 2 or references == 2 >= len(lines) - 1:
        return "it is a list of references"
    if len(lines) > 1 and all(line.count("\t") == lines[0].count("\t") > 0 for line in lines):
        return "it is a table with no header"
    paragraphs = [line for line in lines if not FIELD_LABEL.match(line) and line.count(" ") > 3]
    has_sentences = any(line.endswith(".") for line in lines)
    is_wrapped = any(line[0].islower() for line in lines)
    if (len(paragraphs) >= MANY_PARAGRAPHS and not is_wrapped) or (
        sum(len(line) > LONG_PARAGRAPH for line in paragraphs) > 2
    ):
        return "it has more paragraphs than an abstract"
    if sum(line[-1].isalnum() for line in paragraphs) > 2 and not (is_wrapped or has_sentences):
        return "it is a list of titles"
    titles = sum(
        line.count(" ") > 3 and not FIELD_LABEL.match(line) and 2.5 * len(line) < len(below) > 300
        for line, below in pairwise(lines)
        if len(line) < MAX_TITLE_CHARACTERS / 2
    )
    return "titles and abstracts take turns" if titles > 1 else None


def citation_from_text(identifier: str, text: str) -> Citation:
    lines = [tidied for line in text.split("\n") if (tidied := one_line(line))]
    title = _take_title(lines)
    abstract = ABSTRACT_LABEL.sub("", " ".join(lines))
    return Citation(identifier, clean_title(title), clean_abstract(abstract), line=1)


def _take_title(lines: list[str]) -> str:
    for index, line in enumerate(lines[:3]):
        if label := TITLE_LABEL.match(line):
            return lines.pop(index)[label.end() :]
    # A second line that opens in lower case goes on with the first, which was merely wrapped.
    if len(lines) > 1 and len(lines[0]) <= MAX_TITLE_CHARACTERS and not lines[1][0].islower():
        return lines.pop(0)
    return ""


def read_lines(source: Source) -> Iterator[Citation]:
    """The id ends in the line's number, so results are easy to match with the file."""
    for number, line in source.lines():
        if text := one_line(line):
            yield Citation(
                made_up_id(source.name, number), abstract=clean_abstract(text), line=number
            )
