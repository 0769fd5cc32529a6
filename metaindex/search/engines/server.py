"""The engine for Elasticsearch and OpenSearch, through the REST calls that both have."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from metaindex.search.engines import Hits
from metaindex.search.engines.connection import Connection, Json, ServerError, cause_of
from metaindex.search.index.fields import ID, NUMBER_FIELDS, RECORD, TERM_FIELDS
from metaindex.search.query import tree

BULK_CHARACTERS = 4 << 20
DOCUMENTS_A_SHARD = 5_000_000
# A shard that turns a search away fails with this, inside an answer of status 200.
REJECTED = "rejected_execution_exception"


def create_index(connection: Connection, name: str, task: str, documents: int) -> None:
    properties: Json = {
        ID: {"type": "keyword", "doc_values": False},
        RECORD: {"type": "text", "index": False},
        **{field: {"type": "text", "analyzer": "whitespace"} for field in TERM_FIELDS[task]},
        **{field: {"type": "double"} for field in NUMBER_FIELDS[task]},
    }
    # Replicas and refreshes wait until the load is over.
    shards = 1 + documents // DOCUMENTS_A_SHARD
    settings = {"number_of_shards": shards, "number_of_replicas": 0, "refresh_interval": "-1"}
    mappings = {"dynamic": "strict", "_source": {"includes": [RECORD]}, "properties": properties}
    try:
        connection.request("PUT", name, json={"settings": settings, "mappings": mappings})
    except ServerError as error:
        # The name is this run's own, so an attempt whose answer was lost must have made it.
        if "resource_already_exists_exception" not in str(error):
            raise


def load(connection: Connection, name: str, documents: Iterable[Json]) -> None:
    for chunk in _chunks(documents):
        for item in connection.send_each(f"{name}/_bulk", chunk, _bulk_answers):
            if "error" in item:
                raise ServerError(f"{connection.url}: refused {item['_id']}: {cause_of(item)}")


def _bulk_answers(answer: Json) -> list[Json]:
    return [item["index"] for item in answer["items"]]


def _search_answers(answer: Json) -> list[Json]:
    """A search that a busy shard turned away counts as turned away."""
    for response in answer["responses"]:
        for failure in response.get("_shards", {}).get("failures", ()):
            if failure["reason"]["type"].endswith(REJECTED):
                response |= {"status": 429, "error": failure["reason"]}
    return answer["responses"]


def _chunks(documents: Iterable[Json]) -> Iterator[list[tuple[str, str]]]:
    chunk: list[tuple[str, str]] = []
    size = 0
    for document in documents:
        # With its id given, a document sent twice is stored once.
        chunk.append((json.dumps({"index": {"_id": document[ID]}}), json.dumps(document)))
        if (size := size + len(chunk[-1][1])) >= BULK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def finish_index(connection: Connection, name: str, documents: int) -> None:
    connection.request("POST", f"{name}/_refresh")
    if (held := connection.request("GET", f"{name}/_count")["count"]) != documents:
        raise ServerError(f"{connection.url}: {name} holds {held:,} of {documents:,} documents")
    connection.request("PUT", f"{name}/_settings", json={"auto_expand_replicas": "0-1"})


def delete_index(connection: Connection, name: str) -> None:
    connection.request("DELETE", name, params={"ignore_unavailable": "true"})


class ServerEngine:
    def __init__(self, connection: Connection, name: str, documents: int) -> None:
        self._connection, self._name, self._documents = connection, name, documents

    def frequencies(self, terms: Sequence[tree.Term]) -> list[int]:
        counts = (
            {"query": {"term": {f: w}}, "size": 0, "track_total_hits": True} for f, w in terms
        )
        return [hits["total"]["value"] for hits in self._ask(counts)]

    def search(self, queries: Sequence[tree.Query], limit: int) -> list[Hits]:
        return self._search([self._compile(query) for query in queries], limit)

    def records(self, ids: Sequence[str]) -> dict[str, str]:
        bodies = (
            {"query": {"ids": {"values": ids[start : start + 1000]}}, "size": 1000}
            for start in range(0, len(ids), 1000)
        )
        return {h["_id"]: h["_source"][RECORD] for hits in self._ask(bodies) for h in hits["hits"]}

    def _search(self, queries: Sequence[Json], limit: int) -> list[Hits]:
        options = {"size": limit, "_source": False, "track_total_hits": False}
        # Without this, each shard would weigh terms by its own statistics.
        header = {"search_type": "dfs_query_then_fetch"}
        answers = self._ask(({"query": query, **options} for query in queries), header)
        return [[(hit["_id"], hit["_score"]) for hit in hits["hits"]] for hits in answers]

    def _ask(self, bodies: Iterable[Json], header: Json | None = None) -> list[Json]:
        requests = [(json.dumps(header or {}), json.dumps(body)) for body in bodies]
        answers = self._connection.send_each(f"{self._name}/_msearch", requests, _search_answers)
        for answer in answers:
            if "error" in answer or answer["timed_out"] or answer["_shards"]["failed"]:
                cause = cause_of(answer) if "error" in answer else "only some shards answered"
                raise ServerError(f"{self._connection.url}: the search failed: {cause}")
        return [answer["hits"] for answer in answers]

    @cached_property
    def _bm25_factor(self) -> float:
        """Some releases leave k1 + 1 out of BM25. A term with a known score tells which."""
        ((identifier, _),) = self._search([{"match_all": {}}], 1)[0]
        ((_, score),) = self._search([{"term": {ID: identifier}}], 1)[0]
        return (
            1.0 if score > 0.7 * math.log(1 + (self._documents - 0.5) / 1.5) else tree.BM25_CEILING
        )

    def _compile(self, query: tree.Query) -> Json:
        compile_ = self._compile
        match query:
            case tree.Phrase(field, (word,)):
                return {"term": {field: {"value": word, "boost": self._bm25_factor}}}
            case tree.Phrase(field, words):
                text = " ".join(words)
                return {"match_phrase": {field: {"query": text, "boost": self._bm25_factor}}}
            case tree.Tags(field, values):
                return _flat({"terms": {field: list(values)}})
            case tree.Range(field, above, at_most):
                return _flat({"range": {field: {"gt": above, "lte": at_most}}})
            case tree.Sum(()) | tree.Best(()):
                return {"match_none": {}}
            case tree.Sum(parts):
                return {"bool": {"should": list(map(compile_, parts))}}
            case tree.Best(parts):
                return {"dis_max": {"queries": list(map(compile_, parts))}}
            case tree.Every(parts):
                return _flat({"bool": {"filter": list(map(compile_, parts))}})
            case tree.Without(inner):
                return _flat({"bool": {"must_not": compile_(inner)}})
            case tree.Weighted(inner, weight):
                return {"bool": {"must": compile_(inner), "boost": weight}}
            case tree.Ranked(required, inner):
                return {"bool": {"filter": compile_(required), "should": compile_(inner)}}


def _flat(query: Json) -> Json:
    return {"constant_score": {"filter": query}}
