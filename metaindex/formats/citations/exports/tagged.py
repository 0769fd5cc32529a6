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
DATABASE_LINE = "Database:"

_key = lru_cache(maxsize=1_000)(column_key)


class _Record:
    def __init__(self, line: int, database: str, margin: int = 0) -> None:
        self.line, self.database = line, database
        # Where the values start in their lines.
        self.margin = margin
        # Each field's tag and lines.
        self.fields: list[tuple[str, list[str]]] = []
        self.text: list[str] = []
        self.size = self.stray_line = 0
        self.problem: str | None = None
        self.title_at = -1
        # The number of fields above the last empty line, and the line below it.
        self.last_gap = (0, 0)

    def has(self, *tags: str) -> bool:
        return any(tag in tags for tag, _ in self.fields)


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
        self._title = dialect.roles["title"].split()[0]
        self._texts = f"{dialect.roles['title']} {dialect.roles['abstract']}".split()
        self._notes = dialect.roles.get("notes", "").split()
        self._database = ""
        self._finished: list[_Record] = []

    def records(self) -> Iterator[_Record]:
        dialect, finished = self._dialect, self._finished
        match_tag, numbering = dialect.tag.match, dialect.numbering
        closing, bounds = dialect.closing, (dialect.opening, self._title)
        record: _Record | None = None
        is_below_gap, lines_in_a_row = False, 0
        for number, line in self._source.lines():
            if not line or line.isspace():
                # A file whose line ends were converted twice has an empty line after every line.
                is_below_gap, lines_in_a_row = is_below_gap or lines_in_a_row != 1, 0
                if record and record.text[-1:] != ["\n"]:
                    record.text.append("\n")
                continue
            lines_in_a_row += 1
            found = match_tag(line)
            tag, value = (found[1], line[found.end() :].strip()) if found else ("", "")
            if numbering and numbering.match(line):
                self._finish(record)
                record = _Record(number, self._database)
            elif numbering and line.startswith(DATABASE_LINE):
                self._database = line
            elif tag == closing and (not any(map(str.isalpha, value)) or dialect.sign.match(value)):
                self._finish(record, is_closed=True)
                # Files joined end to end may lack a line end between them.
                record = self._opened_by(value, number)
            # "ER - estrogen receptor" is wrapped text, as is any tag narrower than the first.
            elif (
                found and tag != closing and not (record and value and found.end() < record.margin)
            ):
                tag = _key(tag) if dialect.spelled_out else tag
                if not record or tag in bounds or is_below_gap or record.stray_line:
                    record = self._record_for(tag, record, number, is_below_gap, found.end())
                if record:
                    record.fields.append((tag, [value]))
                    record.text.append(line)
            elif record and record.fields and self._goes_on(record, line, is_below_gap):
                record.fields[-1][1].append(line.strip())
                record.text.append(line)
            elif record:
                record.stray_line = record.stray_line or number
                continue
            is_below_gap = False
            if record:
                record.size += len(line) + LINE_COST
                if record.size > MAX_RECORD_CHARACTERS:
                    raise self._source.error(record.line, f"the record {TOO_LONG}")
            while finished:
                yield finished.pop(0)
        if record and dialect.closing:
            record.problem = f"the file ends before the record's {dialect.closing} line"
        self._finish(record)
        yield from finished

    def _record_for(
        self, tag: str, record: _Record | None, line: int, is_below_gap: bool, margin: int
    ) -> _Record | None:
        """The record that a field belongs to, where that may not be the open one."""
        dialect = self._dialect
        if record and tag == dialect.opening and self._is_over(record, is_below_gap):
            self._finish(record)
            record = None
        if not record:
            if dialect.spelled_out:
                return None
            record = _Record(line, self._database, margin)
        is_enclosed = dialect.closing and record.fields and record.fields[0][0] == dialect.opening
        if is_below_gap and not is_enclosed:
            record.last_gap = (len(record.fields), line)
        count, line_below = record.last_gap
        if tag == self._title and 0 <= record.title_at < count:
            # A second title below an empty line: the opening line of a record is missing.
            above, record = record, _Record(line_below, self._database, record.margin)
            above.fields, record.fields = above.fields[:count], above.fields[count:]
            self._finish(above)
        if tag == self._title:
            record.title_at = len(record.fields)
        if record.stray_line:
            hint = f"Lines that belong to no field were left out, such as line {record.stray_line}"
            self._summary.hints.setdefault("stray", hint)
            record.stray_line = 0
        return record

    def _opened_by(self, text: str, line: int) -> _Record | None:
        if not (found := self._dialect.tag.match(text)):
            return None
        record = _Record(line, self._database, found.end())
        record.fields.append((found[1], [text[found.end() :]]))
        record.text.append(f"{text}\n")
        return record

    def _is_over(self, record: _Record, is_below_gap: bool) -> bool:
        """Whether the opening tag starts another record. Some programs do not write it first."""
        if record.has(self._dialect.opening):
            return True
        return is_below_gap if record.has(*self._texts) else not self._dialect.numbering

    def _goes_on(self, record: _Record, line: str, is_below_gap: bool) -> bool:
        """Whether a line with no tag continues the last field."""
        if line[0].isspace() or self._dialect.indented:
            return line[0].isspace()
        if not is_below_gap or self._dialect.closing:
            return True
        tag, lines = record.fields[-1]
        return len(line) >= SHORTEST_PARAGRAPH or tag in self._notes or lines == [""]

    def _finish(self, record: _Record | None, is_closed: bool = False) -> None:
        """Tags that a database writes between records make no record."""
        dialect = self._dialect
        if record and (is_closed or dialect.numbering or record.has(dialect.opening, *self._texts)):
            self._finished.append(record)
