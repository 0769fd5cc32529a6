"""The work of `suggest`: records in, a model, suggestions out. It starts no JVM."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from metaindex.errors import InputError
from metaindex.formats.citations.inputs import input_files, read_each
from metaindex.formats.citations.plain import citation_from_text
from metaindex.formats.citations.record import Citation, within_limit
from metaindex.formats.io.source import ESCAPED_BYTE
from metaindex.formats.results.outputs import choose_format, write_suggestions
from metaindex.formats.results.suggestions import Suggestion
from metaindex.model.indexer import Indexer
from metaindex.model.suggesting import Suggester
from metaindex.progress import note
from metaindex.workspace.opening import open_model

PROBLEMS_SHOWN = 10
HEADINGS_ONLY = ("ris", "bioasq")

Records = Iterator[tuple[str, Citation]]


@dataclass(frozen=True)
class Request:
    workspace: str | None = None
    model: str | None = None
    imports: Sequence[str] = ()
    point: str = "balanced"
    explain: bool = False
    why_not: Sequence[str] = ()
    review: bool = False
    paths: Sequence[str] = ()
    text: str | None = None
    input_format: str | None = None
    encoding: str = "utf-8"
    output: str | None = None
    output_format: str | None = None
    may_fork: bool = False

    @property
    def has_details(self) -> bool:
        return self.explain or self.review or bool(self.why_not)


class RecordCount:
    """Counts records and unknown headings as they pass, and reports the first few bad ones."""

    def __init__(self) -> None:
        self.records = self.bad = 0
        self.unknown: Counter[str] = Counter()

    def watch(self, records: Records) -> Iterator[Citation]:
        for name, record in records:
            self.records += 1
            if record.problem:
                self.bad += 1
                if self.bad <= PROBLEMS_SHOWN:
                    note(f"{name}, line {record.line}: {record.problem}")
            yield record

    def reviewed(self, suggestion: Suggestion) -> Suggestion:
        if suggestion.review:
            self.unknown.update(suggestion.review.unknown)
        return suggestion


def suggest(request: Request) -> None:
    output_format = choose_format(request.output_format, request.output)
    if request.has_details and output_format in HEADINGS_ONLY:
        raise InputError(
            f"{output_format} has no place for --explain, --why-not or --review;"
            " choose table, jsonl, csv, tsv or xlsx"
        )
    records, count = _records(request), RecordCount()
    indexer = open_model(request.workspace, request.model, request.imports).indexer
    suggester = _suggester(indexer, request, output_format)
    suggestions = suggester.stream(count.watch(records), fork=request.may_fork)
    suggestions = map(count.reviewed, suggestions)
    write_suggestions(suggestions, output_format, request.output, details=request.has_details)
    if unknown := count.unknown:
        examples = "; ".join(name for name, _ in unknown.most_common(5))
        note(f"Headings outside the vocabulary, left out: {unknown.total():,}, such as {examples}")
    if not count.records:
        note("The input has no records")
    if count.bad:
        note(f"{count.bad:,} of {count.records:,} records could not be indexed")
    if request.output not in (None, "-"):
        note(f"Wrote {count.records:,} records to {request.output}")


def _suggester(indexer: Indexer, request: Request, output_format: str) -> Suggester:
    if not request.has_details and output_format != "mti":
        return Suggester(indexer, request.point)
    from metaindex.model.explaining import Explainer

    return Explainer(
        indexer,
        request.point,
        explain=request.explain,
        review=request.review or request.explain,
        locate=output_format == "mti",
        why_not=request.why_not,
    )


def _records(request: Request) -> Records:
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
    return read_each(files, request.input_format, request.encoding)
