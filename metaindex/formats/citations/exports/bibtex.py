"""Reads BibTeX, an entry at a time."""

import logging
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import bibtexparser
from bibtexparser.model import Entry, ParsingFailedBlock, String

from metaindex.formats.citations.detect import BIBTEX_ENTRY
from metaindex.formats.citations.exports.tags import TagTable
from metaindex.formats.io.source import MAX_RECORD_CHARACTERS, TOO_LONG, Source
from metaindex.formats.io.tables import Row

TAGS = TagTable(
    {
        "pmid": "pmid pubmed_id pubmed pubmed-id",
        "labelled_ids": "note unique-id",
        "doi": "doi",
        "title": "title",
        "abstract": "abstract",
        "journal": "journal journaltitle booktitle",
        "date": "date",
        "year": "year",
        "keywords": "keywords keyword",
        "author_keywords": "author_keywords",
        "notes": "note annote annotation comment",
        "language": "language",
        "authors": "author",
        "volume": "volume",
        "issue": "number issue",
        "pages": "pages art_number",
    }
)
# Exports leave %, & and $ unescaped, so a whole abstract is not valid LaTeX. Only these are
# translated: an accent with its letter, a named symbol, and an escaped character.
COMMAND = re.compile(
    r"""\\(?:["'`^~=.]|[uvHcdbkr](?![A-Za-z])) ?(?:\{\\?\w\}|\\[ij]\b ?|\w)"""
    r"|\\[A-Za-z]{1,30}(?:\{\})?|\\[^A-Za-z]"
)
# A formula has a command or a script in it, which tells it from two prices.
FORMULA = re.compile(r"(?<!\\)\$(?=[^$\s]{0,20}[\\_^<>])([^$]{1,80})(?<![\\\s])\$")
SYMBOLS = {"\\textless": "<", "\\textgreater": ">", "\\textbar": "|", "\\&": "&", "\\\\": " "}
UNESCAPED_BRACE = re.compile(r"(?<!\\)[{}]")
NEXT_FIELD = re.compile(r"""[}"]\s*\n\s*[\w-]+\s*=\s*[{"]""")

# A bad entry is reported as a bad record, so the library need not print it too.
logging.getLogger("bibtexparser").addHandler(logging.NullHandler())


def read_bibtex(source: Source) -> Iterator[Row]:
    strings: dict[str, str] = {}
    for line, text in _pieces(source):
        for block in bibtexparser.parse_string(text, parse_stack=[]).blocks:
            start = line + (block.start_line or 0)
            if isinstance(block, ParsingFailedBlock):
                # Scopus repeats fields and keys, which the library counts as failures.
                block = block.ignore_error_block or block
            if isinstance(block, String):
                strings[block.key.lower()] = _enclosed(block.value, strings)
            elif isinstance(block, Entry):
                yield _row(start, block, strings)
            elif isinstance(block, ParsingFailedBlock):
                yield Row(
                    start, {}, "the entry lacks its key, a comma, or a closing brace or quote"
                )


def _pieces(source: Source) -> Iterator[tuple[int, str]]:
    """The library takes whole texts, so each entry is given to it alone."""
    start, lines, size = 1, list[str](), 0
    for number, line in source.lines():
        if "@" in line and BIBTEX_ENTRY.match(line):
            yield start, "".join(lines)
            start, lines, size = number, [], 0
        lines.append(line)
        size += len(line)
        if size > MAX_RECORD_CHARACTERS:
            raise source.error(start, f"the entry {TOO_LONG}")
    yield start, "".join(lines)


def _row(line: int, entry: Entry, strings: dict[str, str]) -> Row:
    fields: dict[str, list[str]] = {}
    problem = None
    for field in entry.fields:
        # A remark on a line of its own becomes part of the next field's name.
        name = field.key.rpartition("\n")[2].strip().lower()
        if "\n" in field.value and NEXT_FIELD.search(field.value):
            problem = f"a comma is missing after the field {name[:40]!r}"
        if name in TAGS.known and (text := _enclosed(field.value, strings)):
            fields.setdefault(name, []).append(text if name == "doi" else _without_latex(text))
    if "doi" in fields:
        fields["doi"] = [UNESCAPED_BRACE.sub("", fields["doi"][0]).replace("\\", "")]
    if "keywords" in fields and ";" not in fields["keywords"][0]:
        fields["keywords"] = fields["keywords"][0].split(",")
    if "author" in fields:
        fields["author"] = re.split(r"\s+and\s+", fields["author"][0])
    return Row(line, TAGS.pick(fields) | {"id": entry.key, "kind": entry.entry_type}, problem)


def _enclosed(value: str, strings: dict[str, str]) -> str:
    """A value is text in braces or quotes, a number, a @string's name, or several joined by #."""
    parts = re.split(r"""(?<=[}"\w])\s*#\s*(?=[{"\w])""", value) if "#" in value else [value]
    if not all(_is_enclosed(part) or part.isidentifier() for part in parts):
        parts = [value]
    return "".join(
        part[1:-1] if _is_enclosed(part) else strings.get(part.lower(), part) for part in parts
    )


def _is_enclosed(part: str) -> bool:
    return len(part) > 1 and part[0] + part[-1] in ("{}", '""')


def _without_latex(text: str) -> str:
    if "$" in text:
        text = FORMULA.sub(lambda formula: re.sub(r"(?<!\\)[_^]", "", formula[1]), text)
    # Braces go last, since they end a command's name.
    text = COMMAND.sub(lambda command: _translated(command[0]), text) if "\\" in text else text
    text = text.replace("{", "").replace("}", "").replace("---", "\u2014").replace("--", "\u2013")
    return re.sub(r"(?<=\S)~", " ", text).strip() if "~" in text else text.strip()


@lru_cache(maxsize=4_096)
def _translated(command: str) -> str:
    if symbol := SYMBOLS.get(command.removesuffix("{}")):
        return symbol
    try:
        return str(_translator().latex_to_text(f"{command}{{}}{{}}"))
    except (LookupError, AttributeError, TypeError, ValueError):
        # The library fails on some commands when they come without their arguments.
        return ""


@cache
def _translator() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text()
