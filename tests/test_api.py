import datetime

import pandas as pd
import pyarrow as pa
import pytest

import metaindex
from metaindex.errors import InputError
from metaindex.formats.citations.record import MAX_TEXT_CHARACTERS
from tests import corpus, tiny


@pytest.fixture
def path(tmp_path):
    return tiny.write_file(tmp_path / "tiny.metaindex", tiny.trained()[0])


def uis_of(rows):
    return [row and [heading["ui"] for heading in row] for row in rows]


def test_a_file_and_a_workspace_give_the_same_headings(path, tmp_path, monkeypatch):
    monkeypatch.setenv("METAINDEX_CACHE", str(tmp_path / "cache"))
    text = "On bazel syndrome\nWe dosed rats."
    from_file = metaindex.load(path).index(text, explain=True)
    from_workspace = metaindex.load(tiny.write_workspace(tmp_path / "w"), model="default-tiny")
    assert from_workspace.index(text, explain=True) == from_file
    in_title = {heading.name: heading.explanation.in_title for heading in from_file}
    assert in_title == {"Bazel Syndrome": True, "Rats": False, "Animals": False}


def test_many_texts_keep_their_places(path):
    results = list(metaindex.load(path).suggest(["We dosed rats.", " ", tiny.UNSEEN[0]]))
    assert [result.citation.pmid for result in results] == ["text#1", "text#2", "5001"]
    assert [bool(result.headings) for result in results] == [True, False, True]
    assert results[1].citation.problem


def test_a_table_gets_the_headings_that_its_citations_would(path):
    indexer, citations = metaindex.load(path), tiny.UNSEEN * 10
    table = indexer.index_table(corpus.table_of(citations))
    assert table.column_names == [*corpus.table_of([]).column_names, "headings", "headings_flag"]
    expected = [[heading.ui for heading in s.headings] for s in indexer.suggest(citations)]
    assert uis_of(table["headings"].to_pylist()) == expected


def test_a_table_may_have_other_names_and_types_and_gaps(path):
    indexer, texts = (
        metaindex.load(path),
        [None, "We dosed rats.", " ", "x" * (MAX_TEXT_CHARACTERS + 1)],
    )
    table = pa.table(
        {"PMID": range(4), "Body": pa.array(texts, pa.large_string()), "date": ["?"] * 4}
    )
    options = {"columns": {"abstract": "Body"}, "output": "mesh"}
    rows = uis_of(indexer.index_table(table, **options)["mesh"].to_pylist())
    assert rows == [None, [heading.ui for heading in indexer.index(texts[1])], None, None]
    assert indexer.index_table(table[:1], **options)["mesh"].to_pylist() == [None]
    assert len(indexer.index_table(table[:0], **options)) == 0


def test_a_missing_value_marks_only_its_own_result(path):
    gaps = [None, float("nan"), pd.NA, metaindex.Citation("1", None, float("nan"))]
    partial = metaindex.Citation(2, pd.NA, "We dosed rats.", None, date=pd.NaT)
    results = list(metaindex.load(path).suggest(pd.Series([*gaps, partial, "We dosed rats."])))
    assert [bool(result.citation.problem) for result in results] == [True] * 4 + [False] * 2
    assert results[4].headings == results[5].headings != []


def test_a_pandas_frame_goes_in_and_comes_out(path):
    indexer = metaindex.load(path)
    columns = {
        "PMID": [1.0, None, 3.0],
        "Article Title": pd.array(["On bazel syndrome", None, None], "string"),
        "Abstract": ["We dosed rats.", float("nan"), "We dosed rats."],
        7: [{}, [], None],
    }
    frame = pd.DataFrame(columns, index=["b", "a", "a"])
    texts = ("On bazel syndrome\nWe dosed rats.", "We dosed rats.")
    first, last = ([heading.ui for heading in indexer.index(text)] for text in texts)
    for call in (indexer.suggest, indexer.index_table, indexer.index_frame):
        indexed = call(frame)
        pd.testing.assert_frame_equal(indexed.drop(columns=["headings", "headings_flag"]), frame)
        assert uis_of(indexed["headings"]) == [first, None, last]
        assert len(call(frame[:0])) == 0
    assert "explanation" in indexer.suggest(frame, explain=True)["headings"].iloc[0][0]
    renamed = frame[2:].rename(columns={"Abstract": "Body"})
    indexed = indexer.index_table(renamed, columns={"abstract": "Body"}, output="mesh")
    assert uis_of(indexed["mesh"]) == [last]


def test_read_files_takes_one_path(tmp_path):
    (path := tmp_path / "a.csv").write_text("Headline\nOwls\n")
    for given in (path, str(path), [path]):
        [citation] = metaindex.read_files(given, columns={"title": "Headline"})
        assert citation.title == "Owls"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda i: i.index(""), "no title or abstract"),
        (lambda i: i.index(None), "NoneType"),
        (lambda i: i.suggest("one text"), "put this one in a list"),
        (lambda i: i.suggest({"title": ["x"]}), "cannot take a dict"),
        (lambda i: i.suggest(pa.table({"title": ["x"]})), "call index_table"),
        (lambda i: i.suggest(pd.DataFrame({"body": ["x"]})), "is title or abstract"),
        (lambda i: i.suggest(pd.DataFrame({"title": ["x"]}), review=True), "no place for review"),
        (lambda i: i.index_table(pa.table({"body": ["x"]})), "is title or abstract"),
        (lambda i: i.index_table(pa.table({"a": ["x"]}), columns={"title": "b"}), "no column 'b'"),
        (lambda i: i.index_table(pa.table({"a": ["x"]}), columns={"a": "a"}), "not a citation fi"),
        (lambda i: i.index_table(pa.table({"title": ["x"], "headings": [1]})), "already a column"),
        (lambda i: i.index_table(pa.table({"title": [["x"]]})), "not text"),
    ],
)
def test_mistakes_are_named(path, call, message):
    with pytest.raises(InputError, match=message):
        call(metaindex.load(path))


@pytest.mark.parametrize("is_local", [True, False], ids=["local", "sent to executors"])
def test_a_frame_is_computed_after_the_indexer_and_its_file_are_gone(
    spark, path, monkeypatch, is_local
):
    monkeypatch.setattr("metaindex.pipeline.spark.shipping.is_local", lambda _: is_local)
    citations, day = tiny.UNSEEN[:8], datetime.date(2020, 1, 1)
    rows = [(int(c.pmid), c.title, c.abstract, c.journal, c.date, {"k": day}) for c in citations]
    schema = "pmid long, Title string, `a.b` string, journal string, date date, x map<string,date>"
    frame = spark.createDataFrame([*rows, (1, *[None] * 5)], schema)
    indexer = metaindex.load(path)
    expected = [[heading.ui for heading in s.headings] for s in indexer.suggest(citations)]

    indexed = indexer.index_frame(frame, columns={"abstract": "a.b"})
    del indexer
    path.unlink()
    found = indexed.collect()
    assert indexed.columns == [*frame.columns, "headings", "headings_flag"]
    assert found[0]["x"] == {"k": day}
    assert uis_of(row["headings"] for row in found) == [*expected, None]
