"""What the second stage learns and assigns."""

import datetime

import numpy as np
import pytest

from metaindex.arrays import Matrix
from metaindex.formats.citations.record import Citation
from metaindex.mesh.complete import CONCEPTS, MAJOR_TOPICS, PARTS, SUBHEADINGS, TYPES
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.complete.publication_types import exclusive_types
from metaindex.model.adjustments import Overrides, adjusted
from metaindex.model.columns import indexing_column
from metaindex.model.controls import Controls
from metaindex.model.evaluation.summary import evaluate_records
from metaindex.model.evaluation.tally import Tallier
from metaindex.model.explanations.explainer import Explainer
from metaindex.model.file import ModelFile
from metaindex.model.indexer import Indexer
from metaindex.model.suggesting import Suggester
from metaindex.report.page import render
from metaindex.report.summaries import print_evaluation
from tests import corpus, tiny
from tests.complete import records
from tests.complete.records import (
    ABOUT_TRIALS,
    RCT,
    TRAINING,
    UNSEEN,
    gold_of,
    items_of,
    main_headings_only,
)


@pytest.fixture(scope="module")
def indexer():
    return records.trained()[0]


def suggested(indexer, citations=UNSEEN, point="balanced"):
    return Suggester(indexer, point).suggest(citations)


def test_all_four_parts_are_learned_and_evaluated_as_counted_by_hand(indexer, capsys):
    mixed = [*UNSEEN[:100], *map(main_headings_only, UNSEEN[100:])]
    evaluation = evaluate_records(Tallier(indexer), mixed)
    pairs = [(items_of(each), gold_of(each.citation)) for each in suggested(indexer, mixed[:100])]
    for part in PARTS:
        right = sum(len(given[part] & gold[part]) for given, gold in pairs)
        total = sum(len(given[part]) + len(gold[part]) for given, gold in pairs)
        result = evaluation["complete"][part]
        assert result["micro_f"] == pytest.approx(2 * right / total)
        assert result["micro_f"] > 0.7, part
        assert (result["citations"], indexer.manifest["complete"][part]["citations"]) == (100, 200)
    concepts = evaluation["complete"][CONCEPTS]
    assert concepts["every_dictionary_match"]["micro_f"] < concepts["micro_f"] - 0.3

    print_evaluation(evaluation)
    for text in (capsys.readouterr().out, render(indexer, evaluation, records.trained()[1])):
        assert all(name in text for name in ("Major topics", "drug therapy", RCT))


def test_fold_counts_hold_every_rival_for_each_subheading_and_type(indexer):
    counts = records.trained()[1].to_pandas()
    whole = [gold_of(c) for c in TRAINING if c.medline_headings]
    for ui, part, name in (("Q000601", SUBHEADINGS, "/surgery"), ("D016449", TYPES, RCT)):
        own = counts[counts.ui == ui].groupby("method").positives.sum()
        wanted = sum(item.endswith(name) for gold in whole for item in gold[part])
        assert own.to_dict() == dict.fromkeys(
            ["network", "network-lenient", "network-strict", "plain"], wanted
        )


def test_text_with_no_date_is_completed_as_new_text_is(indexer):
    def completed(date):
        found = suggested(indexer, [c._replace(date=date) for c in UNSEEN])
        return {(each.citation.pmid, h.medline) for each in found for h in each.headings}

    undated, new = completed(None), completed(datetime.date(2030, 1, 1))
    assert len(undated & new) > 0.95 * len(undated | new)


def test_no_indexing_of_a_citation_is_an_input(indexer):
    bare = [Citation(c.pmid, c.title, c.abstract, c.journal, date=c.date) for c in UNSEEN]
    assert [each[1:] for each in suggested(indexer, bare)] == [e[1:] for e in suggested(indexer)]


def test_a_result_does_not_depend_on_its_batch_or_its_interface(indexer):
    together = suggested(indexer)
    for each in together[:10]:
        assert items_of(suggested(indexer, [each.citation])[0]) == items_of(each)
    table = corpus.table_of(UNSEEN)
    for row, each in zip(
        indexing_column(indexer, table, "balanced").to_pylist(), together, strict=True
    ):
        assert [(h["medline"], h["major"]) for h in row["headings"]] == [
            (h.medline, h.major) for h in each.headings
        ]
        for part in (TYPES, CONCEPTS):
            assert [tuple(term.values()) for term in row[part]] == [
                t[:3] for t in getattr(each, part)
            ]


def test_the_model_is_the_same_at_any_partition_count(indexer):
    assert suggested(records.train(TRAINING, partitions=3)[0]) == suggested(indexer)


def test_check_tags_take_nothing_and_a_star_stands_once(indexer):
    everything = indexer.with_controls(Controls(threshold=0.0))
    headings = [heading for each in suggested(everything) for heading in each.headings]
    assert any(heading.name == "Rats" for heading in headings)
    for heading in headings:
        assert heading.medline.count("*") == heading.major
        assert not (heading.check_tag and (heading.major or heading.subheadings))


def test_only_allowable_pairs_come_out(indexer):
    def pairs(model):
        everything = model.with_controls(Controls(threshold=0.0))
        return set().union(*(items_of(each)[SUBHEADINGS] for each in suggested(everything)))

    name = corpus.topic_name(0)
    limited = records.train(TRAINING, {name: ["GE", "SU"]})[0]
    assert f"{name}/drug therapy" in pairs(indexer)
    assert {pair for pair in pairs(limited) if pair.startswith(name)} == {
        f"{name}/genetics",
        f"{name}/surgery",
    }
    # With no list, a heading takes what it or its branch was seen with.
    assert not any(pair.startswith((records.DRUGS, ABOUT_TRIALS)) for pair in pairs(indexer))


def test_a_paper_is_a_trial_or_about_trials_and_never_both(indexer):
    kinds = []
    for each in suggested(indexer.with_controls(Controls(threshold=0.001))):
        is_trial = RCT in items_of(each)[TYPES]
        assert not (is_trial and ABOUT_TRIALS in [heading.name for heading in each.headings])
        assert is_trial or RCT not in each.citation.publication_types
        kinds += items_of(each)[TYPES]
    assert set(kinds) == {RCT, "Review"}


def new_drug():
    citation = next(each for each in UNSEEN if each.chemicals)
    return citation._replace(
        title=citation.title.replace(citation.chemicals[1].title(), "Quellatide")
    )


def test_a_concept_never_seen_in_training_comes_with_its_headings(indexer):
    # The ranker does not assign a heading that is pinned to another method.
    pin = Overrides("", ((records.RARE_DRUGS, "candidates"),))
    pinned = Indexer(adjusted(ModelFile(indexer.manifest, indexer.parts), pin))
    (result,) = Explainer(pinned, "balanced", explain=True).suggest([new_drug()])
    (concept,) = result.supplementary_concepts
    assert (concept.name, concept.kind) == ("quellatide", "Chemical")
    assert 'Matched "Quellatide" (title)' in concept.evidence
    added = next(heading for heading in result.headings if heading.name == records.RARE_DRUGS)
    assert (added.method, added.score) == ("concept", concept.score)
    assert "supplementary concept" in added.explanation.reason
    assert records.DRUGS in [heading.name for heading in result.headings]


def test_operating_points_nest(indexer):
    hard = [c._replace(abstract=c.abstract[:60]) for c in UNSEEN]
    precise, balanced, broad = (
        list(map(items_of, suggested(indexer, hard, point)))
        for point in ("precise", "balanced", "broad")
    )
    for part in PARTS:
        assert all(
            a[part] <= b[part] <= c[part] for a, b, c in zip(precise, balanced, broad, strict=True)
        )
    assert precise != broad


def test_a_review_names_the_differences_in_each_part(indexer):
    right = next(
        each.citation
        for each in suggested(indexer)
        if items_of(each) == gold_of(each.citation) and RCT in each.citation.publication_types
    )
    pair = right.medline_headings[0]
    name = pair.partition("/")[0]
    wrong = right._replace(
        medline_headings=[f"{name}/*blood", *right.medline_headings[1:]],
        publication_types=["Review"],
    )
    reviewer = Explainer(indexer, "balanced", explain=True, review=True)
    agreed, changed, plain = reviewer.suggest([right, wrong, main_headings_only(right)])
    for each in (agreed, plain):
        assert not (each.review.would_add_terms or each.review.doubted_terms)
    assert {t.name for t in changed.review.would_add_terms} == {pair.replace("*", ""), RCT}
    assert {t.name for t in changed.review.doubted_terms} == {f"{name}/blood", "Review"}
    assert any(word in agreed.publication_types[0].evidence[0] for word in ("randomly", "placebo"))
    assert all(term.evidence for heading in agreed.headings for term in heading.subheadings)


def test_a_newer_mesh_leaves_the_rest_of_the_record_as_it_was(indexer):
    newer = corpus.mesh_records([*records.DESCRIPTORS, ("D900300", "Snarkosis", [], ["C99.300"])])
    model = ModelFile(indexer.manifest, indexer.parts)
    widened = Indexer(adjusted(model, Overrides(), Vocabulary.from_records(newer), 2030))
    assert suggested(widened) == suggested(indexer)
    (result,) = suggested(widened, [UNSEEN[0]._replace(title="Snarkosis")])
    assert "Snarkosis" in [heading.medline for heading in result.headings]
    assert evaluate_records(Tallier(widened), UNSEEN)["complete"][SUBHEADINGS]["micro_f"] > 0.7


def test_a_part_that_no_source_has_is_not_learned():
    assert tiny.trained()[0].completer is None
    typed = [main_headings_only(c)._replace(publication_types=c.publication_types) for c in UNSEEN]
    model = records.train(typed)[0]
    assert list(model.manifest["complete"]) == [TYPES]
    results = suggested(model)
    assert any(each.publication_types for each in results)
    assert {(h.major, len(h.subheadings)) for each in results for h in each.headings} == {(None, 0)}


def test_a_handful_of_whole_records_is_enough_though_some_folds_have_none():
    few = [c if at < 60 else main_headings_only(c) for at, c in enumerate(TRAINING[:200])]
    model = records.train(few, partitions=16)[0]
    assert model.manifest["complete"][SUBHEADINGS]["citations"] == 20
    nonsense, real = suggested(model, [Citation("1", "?"), UNSEEN[0]])
    assert not nonsense.supplementary_concepts
    assert items_of(real)[MAJOR_TOPICS]


def test_types_that_indexers_never_gave_together_exclude_each_other():
    # The second and third go together, and the last is too rare to tell.
    kinds = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]]
    found = exclusive_types(Matrix(np.repeat(kinds, [300, 300, 300, 5], axis=0)))
    assert np.argwhere(found.toarray()).tolist() == [[0, 1], [0, 2], [1, 0], [2, 0]]


def test_drug_headings_with_no_chemicals_mean_that_the_source_dropped_them(indexer):
    dropped = [each._replace(chemicals=[]) for each in UNSEEN]
    labels = indexer.completer.complete.labels(corpus.table_of(dropped))
    assert np.array_equal(labels[CONCEPTS].is_labelled, [not each.chemicals for each in UNSEEN])
