import numpy as np

from metaindex.arrays import Matrix
from metaindex.formats.citations.record import Citation
from metaindex.mesh import check_tags as tags
from metaindex.mesh.policy import observed_implications
from metaindex.mesh.tree import Tree
from tests.corpus import RATS, invented_analyzer, table_of

VOCABULARY = invented_analyzer().vocabulary
NUMBERS = VOCABULARY.numbers


def test_there_are_forty_check_tags():
    assert len(tags.CHECK_TAGS) == 40


def test_labels_come_from_uis_then_names_then_entry_terms():
    uis, names = [RATS, "", "", "D0", ""], ["Whatever", "FEMALE", "Human", "Gone", "rats"]
    citations = table_of([Citation("1"), Citation("2", heading_uis=uis, heading_names=names)])
    labels, unknown = VOCABULARY.labels(citations)
    assert {VOCABULARY.uis[h] for h in labels[[1]].indices} == {RATS, tags.FEMALE, tags.HUMANS}
    assert (labels.nnz, unknown) == (3, [(1, "Gone")])


def test_lineage_passes_over_missing_levels_and_keeps_headings_with_no_place():
    lineage = Tree(VOCABULARY).lineage
    assert set(lineage[[NUMBERS[RATS]]].indices) == {NUMBERS[RATS], NUMBERS[tags.ANIMALS]}
    assert lineage[[NUMBERS[tags.FEMALE]]].indices.tolist() == [NUMBERS[tags.FEMALE]]


def test_a_rule_is_enforced_only_where_indexers_kept_to_it():
    labels = np.zeros((20, len(VOCABULARY)), bool)
    labels[:10, [NUMBERS[RATS], NUMBERS[tags.ANIMALS]]] = True
    labels[10:, NUMBERS[tags.CHILD]] = labels[15:, NUMBERS[tags.HUMANS]] = True
    rules = observed_implications(VOCABULARY, Matrix(labels))
    assert rules.tolist() == [[NUMBERS[RATS], NUMBERS[tags.ANIMALS]]]
