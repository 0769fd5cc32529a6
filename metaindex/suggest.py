"""The work of `suggest`: records in, a model, suggestions out. It starts no JVM."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from metaindex.compiling import compiling_shown
from metaindex.errors import InputError
from metaindex.formats.citations.inputs import input_files, read_each
from metaindex.formats.citations.options import ReadOptions
from metaindex.formats.citations.plain import citation_from_text
from metaindex.formats.citations.record import Citation, within_limit
from metaindex.formats.citations.summary import FileSummary, lines_of
from metaindex.formats.io.source import ESCAPED_BYTE
from metaindex.formats.results.outputs import TABLES, choose_format, format_of, write_suggestions
from metaindex.formats.results.suggestions import Suggestion
from metaindex.model.controls import Controls
from metaindex.model.indexer import Indexer
from metaindex.model.suggesting import Suggester
from metaindex.progress import note
from metaindex.workspace.opening import open_model

PROBLEMS_SHOWN = 10
# Formats that give each reference whole, and all those with no place for reasons.
REFERENCES = ("ris", "pubmed", "nbib", "marcxml")
HEADINGS_ONLY = (*REFERENCES, "bioasq")
WARM_UP = Citation("", "Aspirin for asthma", "We gave aspirin to 20 children aged 6 years.")

Records = Iterator[tuple[str, Citation]]


@dataclass(frozen=True)
class Request:
    workspace: str | None = None
    model: str | None = None
    imports: Sequence[str] = ()
    point: str = "balanced"
    controls: Controls = field(default_factory=Controls)
    explain: bool = False
    # With the statistics behind each heading's method, which JSON always has.
    in_full: bool = False
    why_not: Sequence[str] = ()
    review: bool = False
    paths: Sequence[str] = ()
    text: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    output: str | None = None
    output_format: str | None = None
    add_column: bool = False
    may_fork: bool = False

    @property
    def has_details(self) -> bool:
        return self.explain or self.review or bool(self.why_not)


class RecordCount:
    """Counts records and unknown headings as they pass, and reports the first few bad ones."""

    def __init__(self) -> None:
        self.records = self.bad = self.flagged = 0
        self.unknown: Counter[str] = Counter()

    def watch(self, records: Records) -> Iterator[Citation]:
        for name, record in records:
            self.records += 1
            if record.problem:
                self.bad += 1
                if self.bad <= PROBLEMS_SHOWN:
                    note(f"{name}, line {record.line}: {record.problem}")
            yield record

    def indexed(self, suggestion: Suggestion) -> Suggestion:
        self.flagged += bool(suggestion.flag)
        if suggestion.review:
            self.unknown.update(suggestion.review.unknown)
        return suggestion


def suggest(request: Request) -> None:
    table = _table_to_extend(request) if request.add_column else None
    output_format = output_format_for(request, table)
    summaries: list[FileSummary] = []
    records, count = (
        _records(request, summaries, bool(table) or output_format in REFERENCES),
        RecordCount(),
    )
    indexer = open_model(request.workspace, request.model, request.imports).indexer
    suggester = suggester_for(indexer.with_controls(request.controls), request, output_format)
    suggestions = suggester.stream(count.watch(records), fork=request.may_fork)
    with compiling_shown():
        if request.text is None:
            # Before any workers are forked, or each would compile for itself.
            suggester.suggest([WARM_UP])
        else:
            suggestions = iter(list(suggestions))
    suggestions = map(count.indexed, suggestions)
    write_suggestions(
        suggestions, output_format, request.output, details=request.has_details, table=table
    )
    for line in lines_of(summaries):
        note(line)
    if unknown := count.unknown:
        examples = "; ".join(name for name, _ in unknown.most_common(5))
        note(f"Headings outside the vocabulary, left out: {unknown.total():,}, such as {examples}")
    if not count.records:
        note("The input has no records")
    if count.bad:
        note(f"{count.bad:,} of {count.records:,} records could not be indexed")
    if count.flagged:
        note(
            f"{count.flagged:,} of {count.records:,} records are flagged as out of scope or in"
            " another language, and got only headings that they name"
        )
    if request.output not in (None, "-"):
        note(f"Wrote {count.records:,} records to {request.output}")


def _table_to_extend(request: Request) -> Path:
    files = input_files(request.paths)
    if len(files) != 1 or not (files[0] and files[0].is_file()):
        raise InputError("--add-column takes one CSV, TSV or xlsx file, given by its name")
    return files[0]


def output_format_for(request: Request, table: Path | None) -> str:
    """`table` is the file that is to get one more column, if there is one."""
    if not table:
        output_format = choose_format(request.output_format, request.output)
        if request.has_details and output_format in HEADINGS_ONLY:
            raise InputError(
                f"{output_format} has no place for --explain, --why-not or --review;"
                " choose table, jsonl, csv, tsv or xlsx"
            )
        return output_format
    if request.has_details:
        raise InputError("--add-column has no place for --explain, --why-not or --review")
    named = request.output_format or format_of(request.output or "")
    if not request.output_format and named in (None, "table"):
        # As it came. Tab-separated exports often end in .txt.
        own = format_of(str(table).removesuffix(".gz"))
        named = own if own in TABLES else "tsv"
    if (chosen := choose_format(named, None)) not in TABLES:
        raise InputError(f"--add-column writes {', '.join(TABLES)}, and not {chosen}")
    return chosen


def suggester_for(indexer: Indexer, request: Request, output_format: str) -> Suggester:
    if not request.has_details and output_format != "mti":
        return Suggester(indexer, request.point)
    from metaindex.model.explanations.explainer import Explainer

    titles = None
    if request.workspace and (request.explain or request.why_not):
        from metaindex.workspace.titles import title_lookup
        from metaindex.workspace.workspace import Workspace

        titles = title_lookup(Workspace.open(request.workspace))
    return Explainer(
        indexer,
        request.point,
        explain=request.explain,
        review=request.review or request.explain,
        locate=output_format == "mti",
        why_not=request.why_not,
        statistics=request.in_full or output_format == "jsonl",
        titles=titles,
    )


def _records(request: Request, summaries: list[FileSummary], originals: bool) -> Records:
    if (request.text is None) == (not request.paths):
        raise InputError("give either files (- is standard input) or --text")
    if request.text is not None:
        if not request.text.strip():
            raise InputError("--text is empty")
        if ESCAPED_BYTE.search(text := request.text):
            raise InputError("--text is not in this terminal's encoding")
        return iter([("--text", within_limit(citation_from_text("text#1", text)))])
    files = input_files(request.paths)
    output = Path(request.output or "-")
    if output.is_file() and any(file and output.samefile(file) for file in files):
        raise InputError(f"{output}: is also an input; write the headings to another file")
    return read_each(files, request.reading, summaries.append, originals=originals)
