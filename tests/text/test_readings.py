"""How a match reads in its place: lists, denials, acronyms, case and sections."""

from functools import cache

import pytest

from metaindex.formats.citations.record import Citation
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.text import readings
from metaindex.text.analyzer import Analyzer
from metaindex.text.batch import Featurizer, census_of
from tests.corpus import mesh_records, table_of

TERMS = {
    "Hepatitis B": [], "Hepatitis C": [], "Vitamin A": [], "Vitamin D": [], "Vitamin E": [],
    "Breast": [], "Breast Neoplasms": ["Breast Cancer"], "Lung Neoplasms": ["Lung Cancer"],
    "Skin Neoplasms": ["Skin Cancer"], "Type 1 Diabetes": [], "Type 2 Diabetes": [],
    "Mice": [], "Insulin": [], "Stroke": [], "Lions": [], "Sea Lions": [], "Boston": [],
    "Multiple Sclerosis": ["MS"], "Non-alcoholic Steatosis": [],
}  # fmt: skip


@cache
def analyzer():
    rows = [(f"D{at:06}", name, terms, []) for at, (name, terms) in enumerate(TERMS.items())]
    return Analyzer.build(Vocabulary.from_records(mesh_records(rows)))


def batch_of(*abstracts, title=""):
    table = table_of([Citation(str(at), title, text) for at, text in enumerate(abstracts)])
    return Featurizer.build(analyzer(), [census_of(analyzer().analyze(table))]).batch(table)


def read(abstract, field=readings.FLAGS, title=""):
    """Each match's heading, and one of its fields."""
    found, names = batch_of(abstract, title=title).readings, analyzer().vocabulary.names
    own = readings.fields(found)[:, field].tolist()
    return [(names[heading], value) for heading, value in zip(found.indices, own, strict=True)]


def meant(abstract):
    return {name for name, flags in read(abstract) if not flags & readings.DOUBTS}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hepatitis B and C", {"Hepatitis B", "Hepatitis C"}),
        ("vitamins A, D, or E", {"Vitamin A", "Vitamin D", "Vitamin E"}),
        ("breast, skin and lung cancers", {"Breast Neoplasms", "Skin Neoplasms", "Lung Neoplasms"}),
        ("type 1 and type 2 diabetes", {"Type 1 Diabetes", "Type 2 Diabetes"}),
        ("We imaged the breast. And lung cancer", {"Breast", "Lung Neoplasms"}),
        ("stroke and lung cancer", {"Stroke", "Lung Neoplasms"}),
        ("hepatitis B, C being the control", {"Hepatitis B"}),
        ("No mice were used", set()),
        ("None had a stroke, but all had hepatitis B", {"Hepatitis B"}),
        ("People with breast or lung cancer were excluded", set()),
        ("adults with non-alcoholic steatosis", {"Non-alcoholic Steatosis"}),
        ("the diet of sea lions", {"Sea Lions"}),
        ("Mass spectrometry (MS) is fast. We used MS", set()),
        ("Relapses of MS (n = 3)", {"Multiple Sclerosis"}),
    ],
)
def test_a_text_means_these_headings(text, expected):
    assert meant(text) == expected


def test_a_list_does_not_reach_into_the_next_text():
    batch = batch_of("of the breast", "and lung cancer", "hepatitis B and", "C")
    names = analyzer().vocabulary.names
    assert [names[h] for h in batch.mentions.indices] == ["Breast", "Lung Neoplasms", "Hepatitis B"]


def test_an_acronym_is_no_mention_only_in_the_citation_that_defines_it_otherwise():
    batch = batch_of("Mass spectrometry (MS) and MS", "Multiple sclerosis (MS) and MS", "MS")
    assert batch.mentions.astype(bool).sum(axis=1).tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("text", "is_ruled_out"),
    [("no history of stroke", True), ("no effect on stroke", False), ("did not cut stroke", False)],
)
def test_what_is_absent_differs_from_what_is_only_in_a_denial(text, is_ruled_out):
    assert read(text) == [("Stroke", readings.NEGATED | readings.RULED_OUT * is_ruled_out)]


def test_capitals_count_only_inside_a_sentence_of_the_abstract():
    found = read("Boston is big. In Boston we gave the Boston Naming Test", title="On Boston Tea")
    name = readings.CAPITALISED | readings.IN_A_NAME
    assert [flags for _, flags in found] == [0, 0, readings.CAPITALISED, name]


def test_a_match_is_in_the_section_of_the_last_label():
    text = "Stroke kills. BACKGROUND: Mice. Materials and methods: insulin, as results show, lions."
    assert read(text, readings.SECTION, title="Breast") == [
        ("Breast", readings.TITLE),
        ("Stroke", readings.UNLABELLED),
        ("Mice", readings.BACKGROUND),
        ("Insulin", readings.METHODS),
        ("Lions", readings.METHODS),
    ]


def test_the_words_beside_a_match_are_the_same_in_any_case_and_batch():
    codes = readings.codes_of(batch_of("in old mice, 12 died", "In OLD mice, 7 lived").surroundings)
    assert codes[0].tolist() == codes[1].tolist()
    assert codes[0, readings.FAR_AFTER] == readings.NUMBER
    alone = readings.codes_of(batch_of("old mice").surroundings)[0].tolist()
    assert alone == [readings.EDGE, codes[0, readings.BEFORE], readings.EDGE, readings.EDGE]
