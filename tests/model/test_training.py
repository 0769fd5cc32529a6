import datetime
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from metaindex.errors import InputError
from metaindex.formats.citations.record import Citation
from metaindex.mesh import check_tags as tags
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.imported import index_predictions
from metaindex.model.training_steps import on_corpus
from metaindex.selection.folds import deal_parts
from metaindex.selection.settings import load_settings
from metaindex.text.analyzer import Analyzer
from tests import in_process
from tests.corpus import (
    DESCRIPTORS,
    RATS,
    UNSEEN,
    invented_analyzer,
    invented_citations,
    mesh_records,
    table_of,
    topic_ui,
)

CITATIONS = invented_citations(400)
FRESH = table_of(invented_citations(200, seed=1, first_pmid=9001))
VOCABULARY = invented_analyzer().vocabulary


def train(profile, citations=CITATIONS, analyzer=None, changes=None, **options):
    settings = load_settings(profile, changes)
    return in_process.train(
        table_of(citations), settings, analyzer or invented_analyzer(), **options
    )


usual = cache(train)


def micro_f(scores, citations):
    gold = VOCABULARY.labels(citations)[0]
    return 2 * (scores > 0).multiply(gold).sum() / (scores.nnz + gold.nnz)


def headings_of(indexer, citations, point="balanced"):
    scores = indexer.predict(table_of(citations), point).scores
    return [{indexer.vocabulary.uis[h] for h in scores[[r]].indices} for r in range(len(citations))]


@pytest.mark.parametrize("profile", ["paper", "default"])
def test_it_learns_and_gives_the_same_model_at_any_partition_count(profile):
    one, seven = usual(profile)[0], train(profile, partitions=7)[0]
    assert micro_f(one.predict(FRESH).scores, FRESH) > 0.9
    assert one.mapping.equals(seven.mapping)
    assert (one.predict(FRESH).scores != seven.predict(FRESH).scores).nnz == 0


@pytest.mark.parametrize("profile", ["paper", "default"])
def test_with_shuffled_labels_no_method_gains_on_held_out_citations(profile):
    order = np.random.default_rng(0).permutation(len(CITATIONS))
    shuffled = [
        own._replace(
            heading_uis=CITATIONS[at].heading_uis, heading_names=CITATIONS[at].heading_names
        )
        for own, at in zip(CITATIONS, order, strict=True)
    ]
    changes = {"repeats": 1, "racing": False, "boost_min_positives": 1}
    changes |= {"options.rocchio.top": 4} if profile == "paper" else {}

    def excess_hits(citations):
        """Each method's hits beyond those of assigning as many at random, in standard errors."""
        counts = train(profile, citations, changes=changes)[1].fold_counts.to_pandas()
        rate, assigned = counts.positives / counts.citations, counts.tp + counts.fp
        counts["excess"], counts["variance"] = (
            counts.tp - assigned * rate,
            assigned * rate * (1 - rate),
        )
        totals = counts.groupby("method")[["excess", "variance"]].sum()
        return totals.excess / np.sqrt(totals.variance + 1)

    assert excess_hits(shuffled).max() < 3.5
    assert excess_hits(CITATIONS).drop("vote-8", errors="ignore").min() > 10


def test_fold_counts_equal_fitting_each_fold_from_scratch():
    """The baseline shares one search between folds, and the rest run in blocks."""
    indexer, runner = usual("paper")
    corpus = on_corpus(lambda corpus: corpus, load_settings("paper"))(runner.store)
    held_out = deal_parts(len(CITATIONS), 5, 2, seed=0)[1] == 1
    training, tested = corpus.take(np.flatnonzero(~held_out)), corpus.take(np.flatnonzero(held_out))
    counts = runner.fold_counts.to_pandas().query("fold == 3").groupby("method")[["tp", "fp"]].sum()
    ballots, headings = 0, np.flatnonzero(training.positives)
    for name in load_settings("paper").methods:
        method = indexer.methods[name]
        model = method.fit(training, headings)
        assigned = method.assign(model, method.score(model, tested.batch, headings)).toarray() > 0
        ballots, gold = ballots + assigned, tested.labels.toarray()
        assert counts.loc[name].tolist() == [(assigned & gold).sum(), (assigned & ~gold).sum()]
    agreed = ballots >= 3
    assert counts.loc["vote-3"].tolist() == [(agreed & gold).sum(), (agreed & ~gold).sum()]


def test_scoring_runs_only_the_methods_that_the_mapping_needs():
    indexer, _ = usual("paper")
    assert list(indexer.steps({"naive-bayes": indexer.headings[:2]})) == ["naive-bayes"]
    steps = indexer.steps({"vote-2": indexer.headings[:1]})
    assert [headings.tolist() for _, headings in steps["naive-bayes"]] == [[0]]


def test_boosting_joins_for_listed_headings_or_those_with_enough_positives():
    assert "adaboost" not in usual("paper")[0].methods
    listed, _ = train("paper", listed=VOCABULARY.check_tags, changes={"repeats": 1})
    assert listed.fitted_headings("adaboost").tolist() == VOCABULARY.check_tags.tolist()
    assert set().union(*headings_of(listed, CITATIONS)) <= tags.CHECK_TAGS
    common, _ = train("paper", changes={"repeats": 1, "boost_min_positives": 200})
    assert [VOCABULARY.uis[h] for h in common.fitted_headings("adaboost-oversampled")] == [
        tags.HUMANS
    ]


def test_racing_tries_a_hopeless_method_on_one_fold_only():
    counts = usual("default")[1].fold_counts.to_pandas().query("ui == @tags.HUMANS")
    folds = counts.groupby("method").fold.nunique()
    assert (folds["ranker"], folds["naive-bayes-tfidf"]) == (7, 1)


def test_a_heading_with_no_training_citation_is_assigned_from_its_terms():
    names = [f"{first}{last}ic Rash" for first in "BCDFGHJKLM" for last in ("ap", "ob", "ut", "ez")]
    rare = [(f"D8000{at:02}", name, [], [f"C99.1{at:02}"]) for at, name in enumerate(names)]
    analyzer = Analyzer.build(Vocabulary.from_records(mesh_records(DESCRIPTORS + rare)))
    citations = list(CITATIONS)
    for at, (ui, name, _, _) in enumerate(rare):
        old = citations[at]
        labels = {
            "heading_uis": [*old.heading_uis, ui],
            "heading_names": [*old.heading_names, name],
        }
        citations[at] = old._replace(title=f"{name}. {old.title}", **labels)
    indexer, _ = train("default", citations, analyzer)
    (new,) = invented_citations(1, seed=2, first_pmid=9001)
    named, plain = headings_of(indexer, [new._replace(title=f"Quorble fever. {new.title}"), new])
    assert named - plain == {UNSEEN}


def test_a_bare_title_is_indexed():
    (found,) = headings_of(usual("default")[0], [Citation("1a", "Kuzel syndrome in rats")])
    assert {"D900004", "D051381"} <= found


def test_citations_older_than_a_heading_do_not_count_against_it():
    def as_indexed_in_1990(citation):
        kept = [ui for ui in citation.heading_uis if ui != tags.FEMALE]
        return citation._replace(
            date=datetime.date(1990, 1, 1), heading_uis=kept, heading_names=kept
        )

    citations = [*map(as_indexed_in_1990, CITATIONS[:300]), *CITATIONS[300:]]
    analyzer = Analyzer.build(Vocabulary.from_records(mesh_records(introduced={tags.FEMALE: 2000})))

    has_it = [tags.FEMALE in c.heading_uis for c in CITATIONS[300:]]

    def agreement(indexer, year):
        dated = [c._replace(date=datetime.date(year, 1, 1)) for c in CITATIONS[300:]]
        return np.mean(np.equal([tags.FEMALE in h for h in headings_of(indexer, dated)], has_it))

    told, untold = (train("default", citations, a)[0] for a in (analyzer, invented_analyzer()))
    assert told.mapping.to_pandas().set_index("ui").precision[tags.FEMALE] > 0.9
    assert min(agreement(told, 2030), agreement(told, 1990)) > 0.9
    # Where MeSH gives no year, it learns the practice of each era.
    assert agreement(untold, 1990) < 0.7 < 0.9 < agreement(untold, 2030)


def test_a_machines_indexing_teaches_new_headings_and_no_others():
    def by_machine(citation, also):
        """Of the citations that name the new heading, those on rats get it."""
        uis = [UNSEEN] * (RATS in citation.heading_uis) + also
        text = f"{citation.abstract} Quorble fever was considered."
        return citation._replace(
            abstract=text, date=datetime.date(2024, 1, 1), heading_uis=uis, heading_names=uis
        )

    analyzer = Analyzer.build(Vocabulary.from_records(mesh_records(introduced={UNSEEN: 2023})))
    recent, fresh = (invented_citations(200, seed, 1000 * seed) for seed in (5, 6))
    fresh = [by_machine(c, []) for c in fresh]
    found = []
    for also in ([], [tags.FEMALE, topic_ui(0)]):
        citations = [by_machine(c, also) for c in recent] + CITATIONS
        indexer, _ = train("default", citations, analyzer, automatic=len(recent))
        found.append(indexer.predict(table_of(fresh)).scores)
    assert (found[0] != found[1]).nnz == 0
    has_it = [UNSEEN in headings for headings in headings_of(indexer, fresh)]
    assert np.mean(np.equal(has_it, [UNSEEN in c.heading_uis for c in fresh])) > 0.95
    # Its silence on the other headings is not counted against them.
    assert indexer.mapping.to_pandas().set_index("ui").precision[tags.HUMANS] > 0.95
    assert micro_f(indexer.predict(FRESH).scores, FRESH) > 0.9


def test_operating_points_are_nested_and_need_the_ranker():
    blurred = [c._replace(abstract=c.abstract[:40]) for c in invented_citations(600, seed=3)]
    indexer, _ = train("default", blurred[:400])
    found = [
        headings_of(indexer, blurred[400:], point) for point in ("precise", "balanced", "broad")
    ]
    assert all(a <= b <= c for a, b, c in zip(*found, strict=True))
    precise, balanced, broad = (sum(map(len, headings)) for headings in found)
    assert precise < balanced < broad
    with pytest.raises(InputError, match="default profile"):
        usual("paper")[0].predict(FRESH, "broad")


def perfect_import(citations):
    rows = [
        {"pmid": c.pmid, "heading": n, "score": 0.0} for c in citations for n in c.heading_names
    ]
    return index_predictions([pa.RecordBatch.from_pylist(rows)], VOCABULARY)[0]


def test_an_imported_default_is_judged_where_it_covers_and_falls_back_elsewhere():
    imports = {"mti": perfect_import(CITATIONS[:100])}
    indexer, runner = train("paper", changes={"default": "mti"}, imports=imports)
    assert indexer.manifest["selected"] == {"mti": len(VOCABULARY)}
    humans = runner.fold_counts.to_pandas().query("ui == @tags.HUMANS and fold < 2")
    assert set(humans.groupby("method").citations.sum()) == {100}

    fresh = invented_citations(2, seed=1, first_pmid=9001)
    told = [fresh[0]._replace(heading_names=["Quorble Fever"])]
    predictions = indexer.with_imports({"mti": perfect_import(told)}).predict(table_of(fresh))
    rows, headings, _, methods = predictions.in_order()
    assert [VOCABULARY.uis[heading] for heading in headings[rows == 0]] == [UNSEEN]
    assert [indexer.method_names[m] for m in np.unique(methods[rows == 1])] == ["baseline"]
    assert indexer.method_names[methods[0]] == "mti"


def test_an_imported_candidate_wins_where_it_is_better():
    changes = {"methods": ["dictionary-title"], "default": "dictionary-title", "voting": False}
    indexer, _ = train("paper", changes=changes, imports={"other": perfect_import(CITATIONS)})
    assert indexer.manifest["selected"] == {"other": len(VOCABULARY) - 2, "dictionary-title": 2}


@pytest.mark.parametrize("profile", ["paper", "default"])
def test_the_smallest_corpus_trains_even_on_more_partitions_than_citations(profile):
    indexer, _ = train(profile, CITATIONS[:20], changes={"repeats": 1}, partitions=25)
    assert indexer.predict(FRESH).scores.nnz > 0


def test_too_little_to_learn_from_is_refused():
    with pytest.raises(InputError, match="needs 20 citations; there are 19"):
        train("paper", CITATIONS[:19])
    with pytest.raises(InputError, match="no training citation has any"):
        train("paper", listed=np.array([VOCABULARY.numbers[UNSEEN]]))
    with pytest.raises(InputError, match="covers too few"):
        train("paper", changes={"default": "mti"}, imports={"mti": perfect_import(CITATIONS[:3])})
