"""What a user may say about how citation files are to be read."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from metaindex.errors import InputError
from metaindex.formats.citations.record import AUTOMATED, CURATED, HUMAN
from metaindex.formats.io.source import DEFAULT_ENCODING

# Each format's name in an option, and in a message.
FORMATS = {
    "pubmed": "PubMed XML",
    "nbib": "PubMed format",
    "ris": "RIS",
    "endnote-xml": "EndNote XML",
    "endnote": "EndNote tagged text",
    "bibtex": "BibTeX",
    "wos": "Web of Science tagged text",
    "ovid": "Ovid text",
    "medlars": "Ovid Reprint/Medlars text",
    "embase": "Embase text",
    "csv": "CSV",
    "tsv": "tab-separated text",
    "xlsx": "xlsx",
    "jsonl": "JSON Lines",
    "bioasq": "JSON",
    "ohsumed": "OHSUMED",
    "text": "plain text",
    "lines": "one citation a line",
}
NAMEABLE_FIELDS = (
    *("id", "pmid", "doi", "title", "abstract", "journal", "affiliation", "date", "headings"),
    *("keywords", "language", "authors", "year", "volume", "issue", "pages"),
)
INDEXERS = (HUMAN, CURATED, AUTOMATED)


@dataclass(frozen=True)
class ReadOptions:
    """Plain values only, so that they can be stored as JSON beside a loaded file."""

    format: str | None = None
    encoding: str = DEFAULT_ENCODING
    # The column or JSON key of a field, where it has no usual name.
    columns: dict[str, str] = field(default_factory=dict, hash=False)
    # Who gave the headings, for records that do not say.
    indexed_by: str | None = None
    keywords_as_headings: bool = False

    def __post_init__(self) -> None:
        _check(self.format and self.format.lower(), FORMATS, "an input format")
        _check(self.indexed_by, INDEXERS, "a kind of indexer")
        for name in self.columns:
            _check(name, NAMEABLE_FIELDS, "a citation field")

    @classmethod
    def from_flags(
        cls,
        format: str | None,
        encoding: str,
        columns: Iterable[str] | None = None,
        indexed_by: str | None = None,
        keywords_as_headings: bool = False,
    ) -> "ReadOptions":
        """`columns` are as typed, such as `title=Headline`."""
        named = {}
        for pair in columns or ():
            name, _, column = (part.strip() for part in pair.partition("="))
            if not (name and column):
                raise InputError(f"--column {pair}: write FIELD=NAME, as in title=Headline")
            named[name.lower()] = column
        return cls(format, encoding, named, indexed_by, keywords_as_headings)


def _check(value: str | None, choices: Iterable[str], kind: str) -> None:
    if value and value not in choices:
        raise InputError(f"{value!r} is not {kind}; choose from {', '.join(choices)}")
