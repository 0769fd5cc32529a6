import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaindex.formats.citations.record import Citation
from metaindex.formats.vocabularies.mesh import SCHEMA, SUPPLEMENTARY
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.text import mentions
from metaindex.text.analyzer import Analyzer
from metaindex.text.batch import Featurizer, census_of
from metaindex.text.matcher import TermMatcher
from metaindex.text.tokens import tokenize
from tests.corpus import mesh_records, table_of

QUICK = settings(max_examples=60, derandomize=True, deadline=None)


def longest_matches(terms, text):
    matcher, phrases = TermMatcher.build(terms)
    found = matcher.find(tokenize([text]))
    return [terms[list(phrases).index(phrase)] for phrase in found.phrase[found.longest]]


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        (["Cancer", "Breast Cancer"], "quality of breast cancer care", ["Breast Cancer"]),
        (["AIDS"], "hearing aids and visual Aids", []),
        (["AIDS"], "Living with AIDS.", ["AIDS"]),
        (["Cat"], "a CAT scan of a cathedral", []),
        (["Heart Valve"], "Heart-valves", ["Heart Valve"]),
        (["Artery", "Virus", "Reflex"], "arteries viruses reflexes", ["Artery", "Virus", "Reflex"]),
        (["Parkinson Disease"], "Parkinson\u2019s disease", ["Parkinson Disease"]),
        (["Lung Cancer"], "THE MANY FACES OF LUNG CANCER", ["Lung Cancer"]),
        (["Lung Cancer"], "in the lung. Cancer was", []),
        (["TGF-beta", "Meniere"], "TGF-β in Ménière", ["TGF-beta", "Meniere"]),
        (["Hemoglobin", "Edema"], "haemoglobin, oedema", ["Hemoglobin", "Edema"]),
        (["St. John Wort"], "St. John's wort", ["St. John Wort"]),
        (["Rats"], "", []),
        ([], "rats", []),
    ],
)
def test_lookup_rules(terms, text, expected):
    assert longest_matches(terms, text) == expected


def test_no_match_runs_from_one_text_into_the_next():
    matcher, _ = TermMatcher.build(["lung cancer"])
    assert matcher.find(tokenize(["the lung", "", "cancer", "lung cancer"])).text.tolist() == [3]


phrases = st.lists(st.sampled_from(["ab", "bc", "cd", "abc"]), min_size=1, max_size=3)


@QUICK
@given(st.lists(phrases, max_size=6, unique_by=tuple), st.lists(phrases, max_size=5))
def test_every_occurrence_is_found(terms, pieces):
    words = [word for piece in pieces for word in piece]
    matcher, numbers = TermMatcher.build([" ".join(term) for term in terms])
    found = matcher.find(tokenize([" ".join(words)]))
    assert set(zip(found.start, found.end, found.phrase, strict=True)) == {
        (at, at + len(term), number)
        for term, number in zip(terms, numbers, strict=True)
        for at in range(len(words))
        if words[at : at + len(term)] == term
    }


@QUICK
@given(st.lists(st.text("abé9 .,-(\n\U0001f600", max_size=30), max_size=4))
def test_tokens_are_runs_of_letters_and_digits(texts):
    tokens = tokenize(texts)
    for at, text in enumerate(texts):
        own = slice(*tokens.bounds[at : at + 2])
        assert [tokens.words[i] for i in tokens.ids[own]] == re.findall(r"\w+", text)
        assert tokens.starts[own].tolist() == [m.start() for m in re.finditer(r"\w+", text)]


def test_mentions_count_places_abbreviations_and_supplementary_concepts():
    concept = {"ui": "C1", "name": "zorbamol", "terms": ["zorbamol"], "mapped_to": ["D900001"]}
    concepts = pa.Table.from_pylist([concept | {"record_class": SUPPLEMENTARY}], SCHEMA)
    records = pa.concat_tables([mesh_records(), concepts])
    analyzer = Analyzer.build(vocabulary := Vocabulary.from_records(records), records)
    citation = Citation("1", "Bazelosis", "Bazel syndrome (BZS) met zorbamol. BZS, and BZS.")
    table = table_of([citation])
    found = Featurizer.build(analyzer, [census_of(analyzer.analyze(table))]).batch(table).mentions
    assert [vocabulary.uis[heading] for heading in found.indices] == ["D900000", "D900001"]
    columns = [mentions.IN_TITLE, mentions.IN_ABSTRACT, mentions.ABBREVIATED, mentions.AS_CONCEPT]
    assert np.array_equal(mentions.fields(found)[:, columns], [[1, 1, 2, 0], [0, 0, 0, 1]])
