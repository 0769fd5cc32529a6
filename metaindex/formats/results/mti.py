"""Reads and writes MTI's detailed output: PMID|Term|CUI|Score|Type|Misc|Location|Paths."""

import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from metaindex.formats.io.source import Source
from metaindex.formats.io.tables import Row
from metaindex.formats.io.values import UI
from metaindex.formats.results.suggestions import Explanation, Heading, Suggestion

FIELDS = 8
# Supplementary concepts and subheadings.
NOT_HEADINGS = ("NM", "SH")
REPLACEMENT = re.compile(r'Entry Term Replacement for "([^"]+)"')
NOT_A_ROW = re.compile(r"\s*$|-+\s*$|Command:|.*\*\*\* ERROR \*\*\*")
# MTI's scores are whole numbers.
SCORE_SCALE = 1000
ID_ESCAPES = str.maketrans({"|": "%7C", "\n": "%0A", "\r": "%0D"})


def read_mti(source: Source) -> Iterator[Row]:
    """A row that is not a heading still shows that its citation is covered."""
    for number, line in source.lines():
        fields = [field.strip() for field in line.split("|")]
        if len(fields) >= FIELDS:
            pmid, term, concept, score, kind, misc = fields[:6]
            if kind.startswith(NOT_HEADINGS):
                yield Row(number, {"id": pmid})
                continue
            replaced = REPLACEMENT.search(misc) if kind.startswith("ET") else None
            name = replaced[1] if replaced else term.lstrip("*")
            heading = concept if UI.fullmatch(concept) else name
            yield Row(number, {"id": pmid, "heading": heading, "score": score})
        elif not NOT_A_ROW.match(line):
            cause = f"MTI's detailed output has {FIELDS} fields a line, and this has {len(fields)}"
            raise source.error(number, cause)


def write_mti(suggestions: Iterable[Suggestion], out: TextIO) -> None:
    """The descriptor UI stands in the CUI's field, since CUIs come only with a UMLS licence."""
    for suggestion in suggestions:
        pmid = suggestion.citation.pmid.translate(ID_ESCAPES)
        out.writelines(f"{pmid}|{_fields(each, suggestion.flag)}\n" for each in suggestion.headings)
        if suggestion.flag and not suggestion.headings:
            out.write(f"[{pmid}]: *** ERROR *** {suggestion.flag}\n")


def _fields(heading: Heading, flag: str) -> str:
    why = heading.explanation or Explanation()
    star = "*" if why.in_title else ""
    score = round(heading.score * SCORE_SCALE)
    kind = "CT" if heading.check_tag else "MH"
    location = ";".join(["TI"] * bool(why.in_title) + ["AB"] * bool(why.in_abstract))
    paths = ";".join(["MM"] * bool(why.concept_path) + ["RC"] * bool(why.related_path))
    return f"{star}{heading.name}|{heading.ui}|{score}|{kind}|{flag}|{location}|{paths}"
