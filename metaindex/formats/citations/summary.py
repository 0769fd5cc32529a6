"""The line that tells a user how a file was read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from shlex import quote

from metaindex.formats.citations.record import NO_TEXT, UNKNOWN, Citation
from metaindex.formats.io.tables import Row

FILES_SHOWN = 60
# The roles whose columns decide the result.
ROLES_SHOWN = ("pmid", "id", "doi", "title", "abstract", "journal", "headings", "uis")
WORDS_OF_A_SENTENCE, WORDS_OF_AN_ABSTRACT = 8, 60


@dataclass
class FileSummary:
    name: str
    format: str
    records: int = 0
    no_title: int = 0
    no_abstract: int = 0
    unknown_indexer: int = 0
    # The column of each field, in a table or JSON.
    columns: dict[str, str] = field(default_factory=dict)
    # Advice, by its subject, so that each is given once.
    hints: dict[str, str] = field(default_factory=dict)

    def count(self, citation: Citation) -> None:
        if citation.deleted:
            return
        self.records += 1
        if citation.problem in (None, NO_TEXT):
            self.no_title += not citation.title
            self.no_abstract += not citation.abstract
        if citation.indexing_method == UNKNOWN and citation.heading_names:
            self.unknown_indexer += 1

    def count_columns(self, row: Row, citation: Citation) -> None:
        """Notes the columns in use, and any unused one that may hold what the citation lacks."""
        names, positions = row.header[:2] if row.header else ((), {})
        for role in ROLES_SHOWN:
            if role in positions and role not in self.columns:
                self.columns[role] = str(names[positions[role]]).strip()
        lacking = "title" if "title" not in positions else None
        lacking = lacking if citation.abstract else "abstract"
        if lacking and lacking not in self.hints and not citation.problem:
            for at, (name, cell) in enumerate(zip(names, row.cells, strict=False)):
                if at not in positions.values() and _may_hold(
                    lacking, name, cell, lacking in positions
                ):
                    self.hints[lacking] = (
                        f"The text in the column {name!r} was not read;"
                        f" if it is the {lacking}, add --column {quote(f'{lacking}={name}')}"
                    )
                    break

    def __str__(self) -> str:
        parts = [
            f"{self.name}: {self.format}, {self.records:,} record{'s' * (self.records != 1)},"
            f" {self.no_title:,} with no title, {self.no_abstract:,} with no abstract"
        ]
        if self.columns:
            parts.append(f"Columns: {', '.join(map('='.join, self.columns.items()))}")
        if self.unknown_indexer:
            parts.append(
                f"Headings of unknown origin: {self.unknown_indexer:,} of the records;"
                " if people gave them, add --indexed-by human"
            )
        line = ". ".join([*parts, *self.hints.values()])
        # Names come from the file, and must not steer a terminal.
        return "".join(character if character.isprintable() else " " for character in line)


def _may_hold(role: str, name: object, cell: object, has_own_column: bool) -> bool:
    if not (name and cell and isinstance(cell, str)):
        return False
    # Lists of authors, addresses or terms have a separator every few words.
    words, separators = cell.count(" ") + 1, sum(map(cell.count, ";|,"))
    fewest = WORDS_OF_AN_ABSTRACT if has_own_column else WORDS_OF_A_SENTENCE
    return role in str(name).lower() or (words >= fewest and words > 6 * separators)


def lines_of(summaries: Iterable[FileSummary]) -> Iterator[str]:
    """A line for each file. Of very many, the later ones have a line only if it has advice."""
    files = records = 0
    for number, summary in enumerate(summaries):
        if number < FILES_SHOWN or summary.hints or summary.unknown_indexer:
            yield str(summary)
        else:
            files, records = files + 1, records + summary.records
    if files:
        yield f"Further files: {files:,}, with {records:,} records"
