"""What the tagged text formats share: a record made of lines, each under some tag."""

from metaindex.formats.io.source import MAX_RECORD_CHARACTERS, TOO_LONG, Source
from metaindex.formats.io.values import one_line


class TaggedRecord:
    def __init__(self, source: Source, line: int) -> None:
        self.line = line
        self.fields: dict[str, list[list[str]]] = {}
        self._source = source
        self._open: list[str] = []
        self._size = 0

    def add(self, tag: str | None, text: str) -> None:
        """With no tag, the text continues the last field."""
        self._size += len(text) + 1
        if self._size > MAX_RECORD_CHARACTERS:
            raise self._source.error(self.line, f"the record {TOO_LONG}")
        if tag:
            self._open = [text]
            self.fields.setdefault(tag, []).append(self._open)
        else:
            self._open.append(text)

    def all(self, tag: str) -> list[str]:
        return [one_line(" ".join(lines)) for lines in self.fields.get(tag, ())]

    def first(self, *tags: str) -> str:
        """The first value that is not empty, trying the tags in order."""
        for tag in tags:
            for lines in self.fields.get(tag, ()):
                if value := one_line(" ".join(lines)):
                    return value
        return ""
