"""Reads every format of tagged text, such as RIS, by its table in `dialects`."""

from collections.abc import Iterator
from functools import lru_cache

from metaindex.formats.citations.exports.dialects import DIALECTS, Dialect
from metaindex.formats.citations.exports.tags import TagTable
from metaindex.formats.citations.summary import FileSummary
from metaindex.formats.io.source import MAX_RECORD_CHARACTERS, TOO_LONG, Source
from metaindex.formats.io.tables import Row, column_key

# What a line takes in memory beside its text.
LINE_COST = 20
# Below an empty line, shorter text with no tag is a page's footer or the like.
SHORTEST_PARAGRAPH = 100
# Ovid names the database once, above the records.
DATABASE_LINE = "Database: "

_key = lru_cache(maxsize=1_000)(column_key)


class _Record:
    def __init__(self, line: int, database: str) -> None:
        self.line, self.database = line, database
        self.fields: list[tuple[str, list[str]]] = []
        self.tags: set[str] = set()
        self.text: list[str] = []
        self.problem: str | None = None
        # The number of fields above the last empty line, and the line below it.
        self.last_gap = (0, 0)

    def split(self) -> "_Record":
        """Gives up what follows the last empty line, as a record of its own."""
        count, line = self.last_gap
        rest = _Record(line, self.database)
        self.fields, rest.fields = self.fields[:count], self.fields[count:]
        rest.tags = {tag for tag, _ in rest.fields}
        return rest


def read_tagged(source: Source, format: str, summary: FileSummary) -> Iterator[Row]:
    dialect = DIALECTS[format]
    table, listed = TagTable(dialect.roles), dialect.listed
    for record in _Splitter(source, dialect, summary).records():
        fields: dict[str, list[str]] = {}
        for tag, lines in record.fields:
            if tag in table.known:
                for value in lines if tag in listed else [" ".join(lines).strip()]:
                    if value:
                        fields.setdefault(tag, []).append(value)
        values = table.pick(fields)
        if record.database:
            values.setdefault("database", [record.database])
        if format == "ris":
            values["ris"] = "".join(record.text)
        problem = dialect.settle(values)
        yield Row(record.line, values, record.problem or problem)


class _Splitter:
    """Cuts a file's lines into records and fields."""

    def __init__(self, source: Source, dialect: Dialect, summary: FileSummary) -> None:
        self._source, self._dialect, self._summary = source, dialect, summary
        self._titles = dialect.roles["title"].split()[:1]
        self._texts = frozenset(f"{dialect.roles['title']} {dialect.roles['abstract']}".split())
        self._notes = dialect.roles.get("notes", "").split()

    def records(self) -> Iterator[_Record]:
        dialect, record, database = self._dialect, None, ""
        opening, closing, numbering = dialect.opening, dialect.closing, dialect.numbering
        size = margin = lines_in_a_row = stray = 0
        is_below_gap = False
        for number, line in self._source.lines():
            if not line.strip():
                # A file whose line ends were converted twice has an empty line after every line.
                is_below_gap, lines_in_a_row = is_below_gap or lines_in_a_row != 1, 0
                if record and record.text[-1:] != ["\n"]:
                    record.text.append("\n")
                continue
            lines_in_a_row += 1
            tag, value, width = self._parts(line, margin if record else 0)
            if numbering and numbering.match(line):
                yield from self._finished(record)
                record, size, margin, stray = _Record(number, database), 0, 0, 0
            elif numbering and line.startswith(DATABASE_LINE):
                database = line
            elif closing and tag == closing:
                yield from self._finished(record, is_closed=True)
                # Files joined end to end may lack a line end between them.
                tag, value, margin = self._parts(value, 0)
                record = _Record(number, database) if tag == opening else None
                size = stray = 0
                if record:
                    self._add(record, opening, value)
                    record.text.append(line[width:].lstrip())
            elif tag is not None and (record or not dialect.spelled_out):
                if record and tag == opening and self._is_over(record, is_below_gap):
                    yield from self._finished(record)
                    record = None
                if not record:
                    record, size, margin, stray = _Record(number, database), 0, width, 0
                elif is_below_gap and not closing:
                    record.last_gap = (len(record.fields), number)
                if tag in self._titles and self._has_title_above_gap(record, tag):
                    # The second record's opening line is missing.
                    rest = record.split()
                    yield record
                    record, size = rest, 0
                if stray:
                    self._summary.hints.setdefault(
                        "stray",
                        f"Lines that belong to no field were left out, such as line {stray}",
                    )
                self._add(record, tag, value)
                record.text.append(line)
            elif record and record.fields and self._goes_on(record, line, is_below_gap):
                record.fields[-1][1].append(line.strip())
                record.text.append(line)
            elif record:
                stray = stray or number
                continue
            is_below_gap = False
            size = size + len(line) + LINE_COST if record else 0
            if record and size > MAX_RECORD_CHARACTERS:
                raise self._source.error(record.line, f"the record {TOO_LONG}")
        yield from self._finished(record, is_last=True)

    def _parts(self, line: str, margin: int) -> tuple[str | None, str, int]:
        """The line's tag, if it has one, its value, and how wide the tag is written."""
        dialect = self._dialect
        if not (found := dialect.tag.match(line)):
            return None, "", 0
        tag, width = found[1], found.end()
        if dialect.spelled_out:
            return _key(tag), "", 0
        value = line[width:].strip()
        # "ER - estrogen receptor" is wrapped text, as is any tag narrower than the record's first.
        if tag == dialect.closing:
            is_text = any(map(str.isalpha, value)) and not dialect.sign.match(value)
        else:
            is_text = bool(value) and width < margin and not dialect.numbering
        return (None, "", 0) if is_text else (tag, value, width)

    @staticmethod
    def _add(record: _Record, tag: str, value: str) -> None:
        record.fields.append((tag, [value]))
        record.tags.add(tag)

    def _is_over(self, record: _Record, is_below_gap: bool) -> bool:
        """Whether the opening tag starts another record. Some programs do not write it first."""
        if self._dialect.opening in record.tags:
            return True
        return is_below_gap if record.tags & self._texts else not self._dialect.numbering

    @staticmethod
    def _has_title_above_gap(record: _Record, tag: str) -> bool:
        return tag in record.tags and tag in dict(record.fields[: record.last_gap[0]])

    def _goes_on(self, record: _Record, line: str, is_below_gap: bool) -> bool:
        """Whether a line with no tag continues the last field."""
        if line[0].isspace() or self._dialect.indented:
            return line[0].isspace()
        if not is_below_gap or self._dialect.closing:
            return True
        tag, lines = record.fields[-1]
        return len(line) >= SHORTEST_PARAGRAPH or tag in self._notes or lines == [""]

    def _finished(
        self, record: _Record | None, is_closed: bool = False, is_last: bool = False
    ) -> Iterator[_Record]:
        """Tags that a database writes between records make no record."""
        dialect = self._dialect
        if record and (is_closed or dialect.opening in record.tags or record.tags & self._texts):
            if is_last and dialect.closing:
                record.problem = f"the file ends before the record's {dialect.closing} line"
            yield record
        elif record and dialect.numbering:
            yield record
