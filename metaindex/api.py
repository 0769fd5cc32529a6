"""The Python interface: load a model, and index texts, or pandas, Arrow or Spark tables."""

import datetime
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

import pyarrow as pa
import pyarrow.compute as pc

from metaindex.errors import InputError
from metaindex.formats.citations.plain import citation_from_text
from metaindex.formats.citations.record import Citation, with_text, within_limit
from metaindex.formats.io.values import as_detail
from metaindex.formats.results.arrow_types import INDEXING
from metaindex.formats.results.suggestions import Heading, Suggestion
from metaindex.model import indexer as core
from metaindex.model.columns import indexing_column, match_columns, new_columns
from metaindex.model.controls import Controls
from metaindex.model.explanations.explainer import Explainer, Titles
from metaindex.model.parallel import map_in_order, single_threaded_blas
from metaindex.model.suggesting import RECORDS_AT_ONCE, Suggester
from metaindex.workspace.opening import open_model
from metaindex.workspace.titles import title_lookup
from metaindex.workspace.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

Point = Literal["precise", "balanced", "broad"]
Table = TypeVar("Table", pa.Table, "pd.DataFrame")
Frame = TypeVar("Frame", "DataFrame", "pd.DataFrame")


def load(
    source: str | Path | None = None,
    *,
    model: str | None = None,
    point: Point = "balanced",
    limit: int | None = None,
    threshold: float | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    most_specific: bool = False,
) -> "Indexer":
    """Opens an exported model file, or a workspace's model: its current one, or the id `model`.

    With no `source`, it opens the built-in model. The other arguments are as the
    options of `metaindex suggest`.
    """
    controls = Controls(limit, threshold, include, exclude, most_specific)
    titles = None
    if source is not None and ("://" in str(source) or Path(source).is_dir()):
        opened, titles = open_model(str(source), model), title_lookup(Workspace.open(str(source)))
    elif model is not None:
        named = source or "the built-in model"
        raise InputError(f"{named}: not a workspace, so it has no model {model} to choose")
    else:
        opened = open_model(None, None if source is None else str(source))
    return Indexer(opened.indexer.with_controls(controls), point, titles)


class Indexer:
    """A loaded model, at one operating point. Make one with `load`."""

    def __init__(
        self, indexer: core.Indexer, point: Point = "balanced", titles: Titles | None = None
    ) -> None:
        self._titles = titles
        self._indexer, self._suggester = indexer, Suggester(indexer, point)
        self.model: str = indexer.manifest["id"]
        self.point = point

    def __repr__(self) -> str:
        return f"<Indexer {self.model}, {self.point}>"

    def index(self, text: str | Citation, *, explain: bool = False) -> list[Heading]:
        """One citation's headings, best first. Text is an abstract, or a title line and one."""
        suggestion = self.index_fully(text, explain=explain)
        if suggestion.flag:
            warnings.warn(suggestion.flag_note, stacklevel=2)
        return list(suggestion.headings)

    def index_fully(self, text: str | Citation, *, explain: bool = False) -> Suggestion:
        """As `index`, with the citation's publication types and supplementary concepts too."""
        citation = _as_citation(text, 1)
        if citation.problem:
            raise InputError(citation.problem)
        with single_threaded_blas():
            return self._suggester_for(explain).suggest([citation])[0]

    @overload
    def suggest(
        self,
        texts: Iterable[str | Citation | None],
        *,
        explain: bool = False,
        review: bool = False,
        why_not: Sequence[str] = (),
    ) -> Iterator[Suggestion]: ...

    @overload
    def suggest(self, texts: "pd.DataFrame", *, explain: bool = False) -> "pd.DataFrame": ...

    def suggest(
        self,
        texts: Any,
        *,
        explain: bool = False,
        review: bool = False,
        why_not: Sequence[str] = (),
    ) -> Any:
        """A result for each citation, in order, as they are needed, using every core.

        A pandas DataFrame comes back with a column of headings, as from `index_table`.
        """
        if _is_pandas(texts):
            if review or why_not:
                raise InputError("a DataFrame has no place for review or why_not; give citations")
            return self._index_pandas(texts, {}, ["headings"], explain)
        if isinstance(texts, str | bytes | Citation):
            raise InputError("suggest takes many citations; put this one in a list, or call index")
        # Iterating over any of these gives its columns or keys, and not its rows.
        if isinstance(texts, Mapping) or hasattr(texts, "columns"):
            raise InputError(
                f"suggest cannot take a {type(texts).__name__}; give texts, citations or a pandas"
                " DataFrame, or call index_table or index_frame"
            )
        suggester = self._suggester_for(explain, review, why_not)
        return suggester.stream(_as_citation(text, at) for at, text in enumerate(texts, 1))

    def index_table(
        self,
        table: Table,
        *,
        columns: Mapping[str, str] | None = None,
        output: str = "headings",
        types: str | None = None,
        concepts: str | None = None,
    ) -> Table:
        """An Arrow table or pandas DataFrame with a column of headings.

        `columns` says which column holds which field. `types` and `concepts` name two more new
        columns, for publication types and supplementary concepts.
        """
        if _is_pandas(table):
            return self._index_pandas(table, columns or {}, (output, types, concepts))
        outputs = new_columns(table.column_names, output, types, concepts)
        found = match_columns(table.column_names, columns or {})
        fields = pa.table({field: table[column] for field, column in found.items()})
        slices = (fields.slice(at, RECORDS_AT_ONCE) for at in range(0, len(table), RECORDS_AT_ONCE))
        parts = map_in_order(lambda part: indexing_column(self._indexer, part, self.point), slices)
        indexing = pa.chunked_array(list(parts), INDEXING)
        for field, name in outputs.items():
            table = table.append_column(name, pc.struct_field(indexing, field))
        return table

    def index_frame(
        self,
        frame: Frame,
        *,
        columns: Mapping[str, str] | None = None,
        output: str = "headings",
        types: str | None = None,
        concepts: str | None = None,
    ) -> Frame:
        """As `index_table`, for Spark. Nothing is computed until the new frame is."""
        if _is_pandas(frame):
            return self._index_pandas(frame, columns or {}, (output, types, concepts))
        from metaindex.pipeline.score.frames import with_indexing

        outputs = new_columns(frame.columns, output, types, concepts)
        found, controls = match_columns(frame.columns, columns or {}), self._indexer.sieve.controls
        return with_indexing(frame, self._file_for_spark, found, outputs, self.point, controls)

    def _index_pandas(
        self, frame: Any, columns: Mapping[str, str], names: Sequence[Any], explain: bool = False
    ) -> Any:
        from metaindex.formats.citations.data_frame import read_data_frame
        from metaindex.formats.citations.jsonl import as_json

        outputs = new_columns(list(map(str, frame.columns)), *names)
        suggestions = self._suggester_for(explain).stream(read_data_frame(frame, columns))
        records = [{} if each.citation.problem else as_json(each) for each in suggestions]
        indexed = frame.copy(deep=False)
        for field, name in outputs.items():
            # A Series, since pandas would take lists of one length for several columns.
            cells = [record.get(field) for record in records]
            indexed[name] = sys.modules["pandas"].Series(cells, dtype=object).to_numpy()
        return indexed

    @cached_property
    def _file_for_spark(self) -> Path:
        from metaindex.pipeline.score.frames import private_copy

        return private_copy(self._indexer)

    def _suggester_for(
        self, explain: bool, review: bool = False, why_not: Sequence[str] = ()
    ) -> Suggester:
        if not (explain or review or why_not):
            return self._suggester
        asked = [why_not] if isinstance(why_not, str) else why_not
        return Explainer(
            self._indexer,
            self.point,
            explain=explain,
            review=review,
            why_not=asked,
            titles=self._titles,
        )


def _is_pandas(table: object) -> bool:
    """Whoever has a DataFrame has imported pandas, which is slow to import."""
    return "pandas" in sys.modules and isinstance(table, sys.modules["pandas"].DataFrame)


def _as_citation(given: object, number: int) -> Citation:
    """Anything but text, such as None or NaN, spoils its own record alone."""
    if isinstance(given, str):
        given = citation_from_text(f"text#{number}", given)
    if not isinstance(given, Citation):
        problem = f"citation {number} is of type {type(given).__name__}, not str or Citation"
        return Citation(f"text#{number}", problem=problem)
    gaps: dict[str, Any] = {
        name: "" if _is_missing(value) else as_detail(value)
        for name in ("pmid", "title", "abstract", "journal", "affiliation")
        if not isinstance(value := getattr(given, name), str)
    }
    if not isinstance(given.date, datetime.date) or _is_missing(given.date):
        gaps["date"] = None
    return within_limit(with_text(given._replace(**gaps)))


def _is_missing(value: object) -> bool:
    return str(value) in ("None", "nan", "<NA>", "NaT")
