"""The Python interface: load a model, and index texts, Arrow tables or Spark DataFrames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pyarrow as pa

from metaindex.errors import InputError
from metaindex.formats.citations.plain import citation_from_text
from metaindex.formats.citations.record import Citation, with_text, within_limit
from metaindex.formats.results.suggestions import Heading, Suggestion
from metaindex.model import indexer as core
from metaindex.model.columns import HEADINGS, headings_column, match_columns
from metaindex.model.explaining import Explainer
from metaindex.model.parallel import map_in_order, single_threaded_blas
from metaindex.model.suggesting import RECORDS_AT_ONCE, Suggester
from metaindex.workspace.opening import open_model

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Point = Literal["precise", "balanced", "broad"]


def load(source: str | Path, *, model: str | None = None, point: Point = "balanced") -> "Indexer":
    """Opens an exported model file, or a workspace's model: its current one, or the id `model`."""
    if "://" in str(source) or Path(source).is_dir():
        return Indexer(open_model(str(source), model).indexer, point)
    if model is not None:
        raise InputError(f"{source}: not a workspace, so it has no model {model} to choose")
    return Indexer(open_model(None, str(source)).indexer, point)


class Indexer:
    """A loaded model, at one operating point. Make one with `load`."""

    def __init__(self, indexer: core.Indexer, point: Point = "balanced") -> None:
        self._indexer, self._suggester = indexer, Suggester(indexer, point)
        self.model: str = indexer.manifest["id"]
        self.point = point

    def __repr__(self) -> str:
        return f"<Indexer {self.model}, {self.point}>"

    def index(self, text: str | Citation, *, explain: bool = False) -> list[Heading]:
        """One citation's headings, best first. Text is an abstract, or a title line and one."""
        citation = _as_citation(text, 1)
        if citation.problem:
            raise InputError(citation.problem)
        with single_threaded_blas():
            return list(self._suggester_for(explain).suggest([citation])[0].headings)

    def suggest(
        self,
        texts: Iterable[str | Citation],
        *,
        explain: bool = False,
        review: bool = False,
        why_not: Sequence[str] = (),
    ) -> Iterator[Suggestion]:
        """A result for each citation, in order, as they are needed, using every core."""
        if isinstance(texts, str | Citation):
            raise InputError("suggest takes many citations; put this one in a list, or call index")
        suggester = self._suggester_for(explain, review, why_not)
        return suggester.stream(_as_citation(text, at) for at, text in enumerate(texts, 1))

    def index_table(
        self, table: pa.Table, *, columns: Mapping[str, str] | None = None, output: str = "headings"
    ) -> pa.Table:
        """The table with a column of headings. `columns` says which column holds which field."""
        found = match_columns(table.column_names, columns or {}, output)
        fields = pa.table({field: table[column] for field, column in found.items()})
        slices = (fields.slice(at, RECORDS_AT_ONCE) for at in range(0, len(table), RECORDS_AT_ONCE))
        parts = map_in_order(lambda part: headings_column(self._indexer, part, self.point), slices)
        return table.append_column(output, pa.chunked_array(list(parts), HEADINGS))

    def index_frame(
        self,
        frame: "DataFrame",
        *,
        columns: Mapping[str, str] | None = None,
        output: str = "headings",
    ) -> "DataFrame":
        """As `index_table`, for Spark. Nothing is computed until the new frame is."""
        from metaindex.pipeline.score.frames import with_headings

        found = match_columns(frame.columns, columns or {}, output)
        return with_headings(frame, self._file_for_spark, found, output, self.point)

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
        return Explainer(self._indexer, self.point, explain=explain, review=review, why_not=asked)


def _as_citation(given: str | Citation, number: int) -> Citation:
    if not isinstance(given, str | Citation):
        raise InputError(
            f"citation {number} is of type {type(given).__name__}, not str or Citation"
        )
    citation = citation_from_text(f"text#{number}", given) if isinstance(given, str) else given
    return within_limit(with_text(citation))
