"""The default engine: a tantivy index in a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from metaindex.errors import WorkspaceError
from metaindex.search.engines import Hits
from metaindex.search.extra import require
from metaindex.search.index.fields import ID, NUMBER_FIELDS, RECORD, TERM_FIELDS
from metaindex.search.query import tree

tantivy = require("tantivy")
Compiled = tantivy.Query
MUST, SHOULD, MUST_NOT = tantivy.Occur.Must, tantivy.Occur.Should, tantivy.Occur.MustNot
# A term set builds an automaton first, which pays only for more terms than this.
FEW_TAGS = 24
# Each thread writes segments of its own, and a query's cost grows with their number.
WRITER_BYTES, WRITER_THREADS = 500_000_000, 1


class EmbeddedWriter:
    def __init__(self, folder: Path, task: str) -> None:
        schema = tantivy.SchemaBuilder()
        schema.add_text_field(ID, stored=True, tokenizer_name="raw", index_option="basic")
        # The bindings index every text field, so the record gets a tokenizer that yields nothing.
        schema.add_text_field(RECORD, stored=True, tokenizer_name="none", index_option="basic")
        for field in TERM_FIELDS[task]:
            schema.add_text_field(field, tokenizer_name="whitespace")
        for field in NUMBER_FIELDS[task]:
            schema.add_float_field(field, fast=True)
        folder.mkdir(parents=True)
        index = tantivy.Index(schema.build(), str(folder))
        builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
        index.register_tokenizer("none", builder.filter(tantivy.Filter.remove_long(1)).build())
        self._writer = index.writer(WRITER_BYTES, WRITER_THREADS)

    def add(self, fields_as_json: str) -> None:
        self._writer.add_json(fields_as_json)

    def __enter__(self) -> "EmbeddedWriter":
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type is None:
            self._writer.commit()
        self._writer.wait_merging_threads()


class EmbeddedEngine:
    def __init__(self, folder: Path) -> None:
        try:
            index = tantivy.Index.open(str(folder))
            index.config_reader("manual")
        except (ValueError, OSError) as error:
            advice = "run `metaindex search index` again"
            raise WorkspaceError(f"{folder}: the index is damaged ({error}); {advice}") from None
        self._schema, self._searcher = index.schema, index.searcher()
        self._ids: dict[tuple[int, int], str] = {}

    def frequencies(self, terms: Sequence[tree.Term]) -> list[int]:
        return [self._searcher.doc_freq(field, word) for field, word in terms]

    def search(self, queries: Sequence[tree.Query], limit: int) -> list[Hits]:
        found = self._hits(queries, limit)
        return [[(self._id(address), score) for score, address in hits] for hits in found]

    def records(self, ids: Sequence[str]) -> dict[str, str]:
        (hits,) = self._hits([tree.Tags(ID, tuple(ids))], len(ids))
        documents = (self._searcher.doc(address) for _, address in hits)
        return {document.get_first(ID): document.get_first(RECORD) for document in documents}

    def _hits(self, queries: Sequence[tree.Query], limit: int) -> list[list[tuple[float, Any]]]:
        search, compile_ = self._searcher.search, tree.OnceEach(self._compile)
        return [search(compile_(query), max(limit, 1), count=False).hits for query in queries]

    def _id(self, address: Any) -> str:
        key = address.segment_ord, address.doc
        if key not in self._ids:
            self._ids[key] = self._searcher.doc(address).get_first(ID)
        return self._ids[key]

    def _compile(self, query: tree.Query, compile_: tree.OnceEach[Any]) -> Any:
        schema = self._schema
        match query:
            case tree.Phrase(field, (word,)):
                return Compiled.term_query(schema, field, word, "freq")
            case tree.Phrase(field, words):
                return Compiled.phrase_query(schema, field, list(words))
            case tree.Tags(field, values) if len(values) <= FEW_TAGS:
                each = [(SHOULD, Compiled.term_query(schema, field, v, "basic")) for v in values]
                return _flat(Compiled.boolean_query(each))
            case tree.Tags(field, values):
                return _flat(Compiled.term_set_query(schema, field, list(values)))
            case tree.Range(field, above, at_most):
                bounds = float(above), float(at_most)
                kind = tantivy.FieldType.Float
                return _flat(Compiled.range_query(schema, field, kind, *bounds, False, True))
            case tree.Sum(()) | tree.Best(()):
                return Compiled.empty_query()
            case tree.Sum(parts):
                return Compiled.boolean_query([(SHOULD, compile_(part)) for part in parts])
            case tree.Best(parts):
                return Compiled.disjunction_max_query(list(map(compile_, parts)))
            case tree.Every(()):
                return Compiled.all_query()
            case tree.Every(parts):
                return _flat(Compiled.boolean_query([(MUST, compile_(part)) for part in parts]))
            case tree.Without(inner):
                clauses = [(MUST, Compiled.all_query()), (MUST_NOT, compile_(inner))]
                return _flat(Compiled.boolean_query(clauses))
            case tree.Weighted(inner, weight):
                return Compiled.boost_query(compile_(inner), weight)
            case tree.Ranked(required, inner):
                # A union reads all its parts' documents, block by block. Added one at a time,
                # each part only skips to the documents that are required.
                scored = _flat(compile_(required), 0.0)
                for part in _addends(inner, 1.0):
                    scored = Compiled.boolean_query([(MUST, scored), (SHOULD, compile_(part))])
                return scored


def _addends(query: tree.Query, weight: float) -> Iterator[tree.Query]:
    match query:
        case tree.Sum(parts):
            for part in parts:
                yield from _addends(part, weight)
        case tree.Weighted(inner, own):
            yield from _addends(inner, weight * own)
        case _:
            yield query if weight == 1 else tree.Weighted(query, weight)


def _flat(query: Any, score: float = 1.0) -> Any:
    return Compiled.const_score_query(query, score)
