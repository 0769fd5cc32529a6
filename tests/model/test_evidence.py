"""Other methods' scores as the ranker's evidence, and the agreement of check tags."""

from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from metaindex.arrays import from_entries
from metaindex.errors import InputError
from metaindex.mesh import check_tags as tags
from metaindex.methods.imported import index_predictions
from metaindex.model.agreement import implied_tags, possible_humans
from metaindex.model.explanations.explainer import Explainer
from metaindex.selection.settings import load_settings
from tests import in_process, tiny
from tests.corpus import RATS, invented_analyzer, invented_citations, rat_studies, table_of

VOCABULARY = invented_analyzer().vocabulary
# Cut short, so that the ranker has something to learn from others.
BLURRED = [c._replace(abstract=c.abstract[:60]) for c in invented_citations(1200, seed=3)]
TRAINING, FRESH = BLURRED[:900], BLURRED[900:]


def outside_run(is_informative):
    """Lists most right headings, and two at random. An uninformative one is of other citations."""
    random, rows = np.random.default_rng(0), []
    for at, citation in enumerate(BLURRED):
        right = BLURRED[at - (not is_informative)].heading_names
        names = [n for n in right if random.random() < 0.8] + [*random.choice(VOCABULARY.names, 2)]
        rows += [{"pmid": citation.pmid, "heading": name, "score": 1.0} for name in names]
    return index_predictions([pa.RecordBatch.from_pylist(rows)], VOCABULARY)[0]


@cache
def trained():
    imports = {"useful": outside_run(True), "noise": outside_run(False)}
    settings = load_settings("default", {"methods": ["ranker"], "evidence": ["adaboost"]})
    return in_process.train(table_of(TRAINING), settings, invented_analyzer(), imports=imports)


def micro_f(assigned):
    gold = VOCABULARY.labels(table_of(FRESH))[0]
    return 2 * (assigned > 0).multiply(gold).sum() / (assigned.nnz + gold.nnz)


def scored(indexer, citations):
    batch = indexer.featurizer.batch(table_of(citations))
    indexer.run(batch, indexer.steps(dict.fromkeys(indexer.methods, indexer.headings)))
    return batch


def test_the_combination_beats_both_and_noise_is_not_used():
    indexer, _ = trained()
    alone = scored(indexer, FRESH).assigned
    combined = micro_f(indexer.predict(table_of(FRESH)).scores)
    assert combined > 0.03 + max(micro_f(alone["ranker"]), micro_f(alone["useful"]))
    assert "ranker+noise" not in indexer.manifest["selected"]
    assert "noise" not in indexer.steps(indexer.mapped)


def test_a_citation_that_the_import_lacks_keeps_the_rankers_scores():
    batch = scored(trained()[0], [FRESH[0]._replace(pmid="77777"), FRESH[0]])
    differences = abs(batch.scores["ranker+useful"] - batch.scores["ranker"]).sum(axis=1)
    assert differences[0] == 0 < differences[1]


def test_reasons_name_the_import_only_where_it_is_for_the_heading():
    indexer, citations = trained()[0], [*FRESH[:20], FRESH[0]._replace(pmid="77777")]
    batch, seen = scored(indexer, citations), set()
    listed = batch.assigned["useful"].toarray().astype(bool) & batch.covered["useful"][:, None]
    for row, each in enumerate(Explainer(indexer, "balanced", explain=True).suggest(citations)):
        for heading in (h for h in each.headings if h.method == "ranker+useful"):
            why, is_listed = heading.explanation, listed[row, VOCABULARY.numbers[heading.ui]]
            lines = [line for line in why.evidence if "imported" in line]
            assert lines == ["useful: The imported predictions list it"] * int(is_listed)
            assert "the ranker with the scores of useful as evidence" in why.reason
            seen.add(is_listed)
    assert seen == {True, False}


def test_operating_points_follow_the_combination():
    indexer, table = trained()[0], table_of(FRESH)
    precise, balanced, broad = (
        indexer.predict(table, point).scores > 0 for point in ("precise", "balanced", "broad")
    )
    assert (precise > balanced).nnz == (balanced > broad).nnz == 0
    # The ranker alone would find too few of them sure.
    assert micro_f(precise) > micro_f(scored(indexer, FRESH).assigned["ranker"])


def test_a_costly_method_stops_after_one_fold_where_it_does_not_help():
    indexer, runner = trained()
    folds = runner.fold_counts.to_pandas().query("method == 'adaboost'").groupby("ui").fold.max()
    assert (folds == 0).mean() > 0.5
    used = [indexer.mapped.get(name, []) for name in ("adaboost", "ranker+adaboost")]
    assert set(indexer.fitted_headings("adaboost")) == {*used[0], *used[1]}


@pytest.mark.parametrize(
    ("profile", "name", "message"),
    [
        ("default", "svm", "cannot take the scores of svm"),
        ("paper", "dictionary", "not the default"),
    ],
)
def test_evidence_that_cannot_be_taken_is_refused(profile, name, message):
    with pytest.raises(InputError, match=message):
        load_settings(profile, {"evidence": [name]}).recipes(boosting=False)


def test_check_tags_are_not_revised_for_a_kind_of_text_that_training_lacked():
    batch = scored(tiny.trained()[0], [FRESH[0]._replace(abstract=""), FRESH[0]])
    ranked, revised = (
        batch.scores[name][:, VOCABULARY.check_tags].toarray().clip(0.02, 0.98)
        for name in ("ranker", "subjects")
    )
    assert np.allclose(revised[0], ranked[0])
    assert not np.allclose(revised[1], ranked[1])


@pytest.mark.parametrize(
    ("words", "has_rats"),
    [
        ("We dosed rats.", True),
        ("No rats were dosed.", False),
        ("They are not rats that we dosed.", False),
        ("No rats died. We dosed rats.", True),
    ],
)
def test_a_species_that_is_only_ruled_out_is_withheld_with_animals(words, has_rats):
    study = rat_studies(0, seed=4)[0]
    study = study._replace(abstract=study.abstract.replace("We dosed rats.", words))
    (found,) = Explainer(tiny.trained()[0], "broad", why_not=["Rats"]).suggest([study])
    uis = {heading.ui for heading in found.headings}
    assert uis & {RATS, tags.ANIMALS} == ({RATS, tags.ANIMALS} if has_rats else set())


def matrix(*rows):
    entries = [
        (s, r, VOCABULARY.numbers[ui]) for r, row in enumerate(rows) for ui, s in row.items()
    ]
    return from_entries(*map(np.array, zip(*entries, strict=True)), (len(rows), len(VOCABULARY)))


def test_a_species_brings_animals_and_an_age_group_brings_humans():
    implications = tiny.trained()[0].parts["ranker"][0]["implications"]
    found = implied_tags(matrix({RATS: 0.6}, {tags.CHILD: 0.5, tags.AGED: 0.7}), implications)
    expected = matrix(
        {RATS: 0.6, tags.ANIMALS: 0.6}, {tags.CHILD: 0.5, tags.AGED: 0.7, tags.HUMANS: 0.7}
    )
    assert (found != expected).nnz == 0


def test_humans_needs_less_beside_animals():
    assigned = matrix({tags.ANIMALS: 0.9}, {tags.ANIMALS: 0.9}, {tags.FEMALE: 0.9})
    chances = matrix({tags.HUMANS: 0.25}, {tags.HUMANS: 0.1}, {tags.HUMANS: 0.25})
    found = possible_humans(assigned, chances, np.full(len(VOCABULARY), 0.4), VOCABULARY)
    assert (found != matrix({tags.HUMANS: 0.25}, {}, {})).nnz == 0
