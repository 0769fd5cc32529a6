"""Reads BioASQ task A's article sets, and reads and writes its submissions."""

from collections.abc import Iterable, Iterator
from typing import TextIO

import orjson

from metaindex.formats.io.json_arrays import iter_items
from metaindex.formats.io.source import Source
from metaindex.formats.io.tables import Layout, Row
from metaindex.formats.results.suggestions import Suggestion

ARTICLE_LISTS = ("articles", "documents")


def read_articles(source: Source, layout: Layout) -> Iterator[Row]:
    for line, item in iter_items(source, ARTICLE_LISTS):
        if isinstance(item, dict):
            yield layout.row(line, item)
        else:
            yield Row(line, {}, "the record is not a JSON object")


def read_submission(source: Source) -> Iterator[Row]:
    # No message here quotes a value, for a submission holds a password.
    for line, item in iter_items(source, ["documents"]):
        if not isinstance(item, dict) or not isinstance(item.get("labels"), list):
            cause = 'a BioASQ submission has "documents", each with "pmid" and a list of "labels"'
            raise source.error(line, cause)
        for label in item["labels"] or [None]:
            yield Row(line, {"id": item.get("pmid"), "heading": label})


def write_submission(suggestions: Iterable[Suggestion], out: TextIO) -> None:
    """The account's fields are left empty, for the user to fill in."""
    out.write('{"username":"","password":"","system":"metaindex","documents":[')
    separator = "\n"
    for suggestion in suggestions:
        citation, headings, flag = suggestion.citation, suggestion.headings, suggestion.flag
        if not citation.problem:
            document = {"pmid": citation.pmid, "labels": [heading.ui for heading in headings]}
            out.write(
                separator + orjson.dumps(document | ({"flag": flag} if flag else {})).decode()
            )
            separator = ",\n"
    out.write("\n]}\n")
