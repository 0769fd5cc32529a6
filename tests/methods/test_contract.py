"""What every method must do, checked through a whole training run."""

import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from metaindex.arrays import keep_columns, pattern
from metaindex.formats.citations.record import Citation
from metaindex.methods.registry import BUILT_IN
from metaindex.selection.settings import load_settings
from tests import in_process
from tests.corpus import invented_analyzer, invented_citations, table_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "best-word"
NAMES = [*BUILT_IN, "best-word"]
UNSEEN = table_of(invented_citations(60, seed=1, first_pmid=9001))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Every method at once, with the example package laid out as an installer would."""
    points = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    folder = tmp_path_factory.mktemp("site") / "best_word-0.1.0.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text("Metadata-Version: 2.1\nName: best-word\nVersion: 0.1.0\n")
    lines = [f"[{group}]\n{n} = {to}\n" for group, own in points.items() for n, to in own.items()]
    (folder / "entry_points.txt").write_text("".join(lines))
    changes = {"methods": NAMES, "racing": False, "voting": True, "options.rocchio.top": 4}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(EXAMPLE), str(folder.parent), *sys.path])
        settings = load_settings("default", changes | {"folds": 3})
        return in_process.train(table_of(invented_citations(300)), settings, invented_analyzer())


@pytest.fixture(params=[*NAMES, "vote-6"])
def name(request):
    return request.param


def run(indexer, name, citations, headings=None):
    batch = indexer.featurizer.batch(citations)
    indexer.run(batch, indexer.steps({name: indexer.headings if headings is None else headings}))
    return batch


def test_it_scores_from_0_to_1_and_beats_chance(trained, name):
    indexer, _ = trained
    batch, gold = run(indexer, name, UNSEEN), indexer.vocabulary.labels(UNSEEN)[0]
    scores, assigned = batch.scores[name], pattern(batch.assigned[name])
    assert scores.shape == gold.shape
    assert 0 < scores.data.min() <= scores.data.max() <= 1
    assert assigned.multiply(gold).sum() / assigned.nnz > 2 * gold.mean()


def test_its_held_out_answers_are_counted_in_every_fold(trained, name):
    counts = trained[1].fold_counts.to_pandas().query("method == @name").groupby("fold").tp.sum()
    assert (counts > 20).tolist() == [True] * 3


def test_a_citations_scores_do_not_depend_on_its_batch(trained, name):
    whole = run(trained[0], name, UNSEEN).scores[name].toarray()
    alone = run(trained[0], name, UNSEEN.slice(7, 1)).scores[name].toarray()
    # BLAS orders a row's sums by its place in the matrix.
    assert np.allclose(alone, whole[7:8], rtol=1e-5, atol=0)


def test_asking_for_fewer_headings_changes_none_of_their_scores(trained, name):
    some = trained[0].headings[::3]
    whole = keep_columns(run(trained[0], name, UNSEEN).scores[name], some)
    assert np.array_equal(
        run(trained[0], name, UNSEEN, some).scores[name].toarray(), whole.toarray()
    )


@pytest.mark.parametrize("records", [[], [Citation("a")], [Citation("b", "?!", "Qqq \u4e2d")]])
def test_it_takes_empty_input(trained, name, records):
    scores = run(trained[0], name, table_of(records)).scores[name]
    assert scores.shape[0] == len(records)
    assert np.isfinite(scores.data).all()


@pytest.mark.parametrize("name", [n for n in BUILT_IN if not n.startswith(("ranker", "subjects"))])
def test_it_gives_evidence_for_what_it_assigns(trained, name):
    indexer, _ = trained
    row = next(at for at, title in enumerate(UNSEEN["title"].to_pylist()) if "syndrome" in title)
    batch = run(indexer, name, UNSEEN.slice(row, 1))
    heading = int(batch.assigned[name].indices.max())
    block = next(block for block in indexer.parts[name] if heading in block["_headings"])
    assert indexer.methods[name].explain(block, batch, heading)
