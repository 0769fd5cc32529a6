"""What lets a corpus outgrow memory: a window, arrays on disk, and work cut into pieces."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from metaindex.arrays import end_to_end, pack, unpack, unpack_rows
from metaindex.formats.io.stacks import open_stack, write_stack
from metaindex.methods import base, plan, statistics
from metaindex.methods.paper import baseline
from metaindex.methods.ranker import candidates, revision
from metaindex.model import training
from metaindex.model.training_steps import on_corpus
from metaindex.selection.settings import load_settings
from metaindex.text import bags
from metaindex.text.batch import Batch, Featurizer, census_of
from metaindex.text.tokens import keys_of
from tests import in_process
from tests.corpus import invented_analyzer, invented_citations, table_of, topic_ui

CITATIONS = invented_citations(600)
FRESH = table_of(invented_citations(100, seed=1, first_pmid=9001))
WINDOW = 200


def train(profile, citations=CITATIONS):
    settings = load_settings(profile, {"window": WINDOW, "repeats": 1})
    indexer, runner = in_process.train(table_of(citations), settings, invented_analyzer())
    return indexer, runner, on_corpus(lambda corpus: corpus, settings)(runner.store)


def cut_small(monkeypatch):
    for module in (base, baseline, revision, statistics):
        monkeypatch.setattr(module, "ROWS_AT_ONCE", 70)
    for module in (baseline, candidates):
        monkeypatch.setattr(module, "CITATIONS_PER_TASK", 50)
    monkeypatch.setattr(training, "CITATIONS_PER_ANALYSIS", 90)
    monkeypatch.setattr(plan, "TASK_SECONDS", 1e-3)
    monkeypatch.setattr(bags, "KEYS_AT_ONCE", 1_000)


@pytest.mark.parametrize("profile", ["paper", "default"])
def test_small_pieces_give_the_same_model_and_none_is_larger_than_the_window(profile, monkeypatch):
    whole, whole_run, _ = train(profile)
    cut_small(monkeypatch)
    sizes, view = [], Batch._view
    monkeypatch.setattr(Batch, "_view", lambda own, name: sizes.append(len(own)) or view(own, name))
    pieces, run, _ = train(profile)
    assert max(sizes) <= WINDOW
    order = [(name, "ascending") for name in ("ui", "method", "fold")]
    assert run.fold_counts.sort_by(order).equals(whole_run.fold_counts.sort_by(order))
    assert (whole.predict(FRESH).scores != pieces.predict(FRESH).scores).nnz == 0


def test_a_fold_learns_from_the_window_and_is_judged_on_all_its_citations():
    indexer, runner, corpus = train("paper")
    held_out, is_recent = corpus.held_out_by(1), np.arange(len(corpus)) >= len(corpus) - WINDOW
    known, tested = (corpus.take(np.flatnonzero(m)) for m in (is_recent & ~held_out, held_out))
    counts = runner.fold_counts.to_pandas().query("fold == 1").groupby("method")[["tp", "fp"]].sum()
    headings, gold = np.flatnonzero(known.positives), tested.labels.toarray()
    for name in load_settings("paper").methods:
        method = indexer.methods[name]
        model = method.fit(known, headings)
        assigned = method.assign(model, method.score(model, tested.batch, headings)).toarray() > 0
        assert counts.loc[name].tolist() == [(assigned & gold).sum(), (assigned & ~gold).sum()]


def test_the_svm_learns_a_heading_that_only_older_citations_have():
    ui = topic_ui(3)
    indexer, runner, corpus = train(
        "default", sorted(CITATIONS, key=lambda c: ui not in c.heading_uis)
    )
    assert corpus.window().positives[indexer.vocabulary.numbers[ui]] == 0
    counts = runner.fold_counts.to_pandas().query("ui == @ui and method == 'svm'").sum()
    assert counts.tp > 2 * counts.fp and counts.tp > counts.positives / 3


def test_the_lexicon_keeps_the_commonest_words_however_it_is_counted(monkeypatch):
    monkeypatch.setattr(bags, "KEYS_AT_ONCE", 50)
    monkeypatch.setattr(bags, "MOST_FEATURES", 40)
    random = np.random.default_rng(0)
    texts = [{f"w{number}" for number in random.zipf(1.3, 20)} for _ in range(120)]
    table = table_of([CITATIONS[0]._replace(title=" ".join(t), abstract="") for t in texts])
    analyzer = invented_analyzer()
    censuses = [census_of(analyzer.analyze(table.slice(at, 40))) for at in (0, 40, 80)]
    lexicon = Featurizer.build(analyzer, censuses).lexicons["words"]
    words, counts = zip(*Counter(w for text in texts for w in text).most_common(), strict=True)
    columns = lexicon.columns(keys_of(words))
    assert np.array(counts)[columns >= 0].tolist() == list(counts[:40])
    expected = np.log(120 / np.array(counts))[columns >= 0]
    np.testing.assert_allclose(lexicon.idf[columns[columns >= 0]], expected, rtol=1e-6)


def test_word_associations_are_the_largest_excesses_among_the_counted_citations():
    corpus = train("paper")[2].window()
    is_counted = np.arange(WINDOW) % 3 > 0
    vectors = corpus.batch.vectors
    where = statistics.occurrences(vectors.T.tocsr(), corpus)
    found = unpack("associations", statistics.count_statistics(corpus, where, is_counted))
    has, labels = ((m.toarray() > 0)[is_counted].astype(int) for m in (vectors, corpus.labels))
    together, cases = has.T @ labels, has.sum(axis=0)[:, None]
    excess = (together - cases * labels.mean(axis=0)) / (cases + statistics.SMOOTHING)
    np.testing.assert_allclose(
        found.toarray(), excess * (together > 1) * (excess > 0.01), atol=1e-5
    )


def test_stacked_matrices_give_any_rows_that_scipy_would(tmp_path):
    parts = [sparse.random_array((n, 9), density=0.3, format="csr", rng=n) for n in (5, 0, 8, 1)]
    write_stack(tmp_path, end_to_end(pack("m", part) for part in parts))
    rows = np.array([13, 0, 4, 5, 4])
    found = unpack_rows("m", open_stack(tmp_path), rows)
    assert (found != sparse.vstack(parts, format="csr")[rows]).nnz == 0


def test_rows_are_read_from_past_two_billion_entries(tmp_path):
    size = 2**31 + 2
    arrays = {"m.indptr": np.array([0, size - 2, size]), "m.columns": np.array([9])}
    for part, kind, last in (("data", np.uint8, [5, 6]), ("indices", np.int32, [1, 8])):
        # A file that is nearly all a hole takes no room.
        arrays[f"m.{part}"] = np.asarray(np.memmap(tmp_path / part, kind, "w+", shape=size))
        arrays[f"m.{part}"][-2:] = last
    assert unpack_rows("m", arrays, np.array([1])).toarray().tolist() == [[0, 5, *[0] * 6, 6]]


@pytest.mark.parametrize("rows", [[], [0, 41, 99], [99, 3, 40, 3]])
def test_citations_are_taken_across_a_tables_pieces(rows):
    table = pa.concat_tables([FRESH.slice(0, 40), FRESH.slice(40, 0), FRESH.slice(40)])
    taken = Batch(None, table, {}).take(np.array(rows, int)).citations
    assert taken.to_pylist() == [FRESH.to_pylist()[row] for row in rows]
