"""Reads plain text: a whole file as one citation, or each line as one."""

import re
from collections.abc import Iterator

from metaindex.formats.citations.record import MAX_TEXT_CHARACTERS, Citation
from metaindex.formats.io.source import Source
from metaindex.formats.io.values import one_line

MAX_TITLE_CHARACTERS = 400
TITLE_LABEL = re.compile(r"title\s*:\s*", re.IGNORECASE)
ABSTRACT_LABEL = re.compile(r"^abstract\s*:\s*", re.IGNORECASE)


def read_text(source: Source) -> Iterator[Citation]:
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
    yield citation_from_text(source.made_up_id(1), "".join(lines))


def citation_from_text(identifier: str, text: str) -> Citation:
    lines = [tidied for line in text.split("\n") if (tidied := one_line(line))]
    title = _take_title(lines)
    return Citation(identifier, title, ABSTRACT_LABEL.sub("", " ".join(lines)), line=1)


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
            yield Citation(source.made_up_id(number), abstract=text, line=number)
