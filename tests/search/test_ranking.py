"""A test that takes `searcher` runs on both engines."""

import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaindex.errors import InputError
from metaindex.search.patient import Patient
from metaindex.search.presets import PRESETS, find_presets
from metaindex.search.query import tree
from metaindex.search.results import find_results
from metaindex.search.searcher import Searcher

BRAF = ("melanoma", "BRAF (V600E)", "64", "male")
MANY_GENES = ", ".join(
    f"{symbol} {change}"
    for symbol in ("BRAF", "MET", "RET", "TMB", "KIT")
    for change in ("(V600E)", "amplification", "loss", "fusion")
)


def results(searcher, task, *patient, preset="default", **options):
    (chosen,) = find_presets(preset, task)
    found = find_results(searcher, Patient.parse(*patient, as_typed=True), chosen, 20, **options)
    return {result.id.removeprefix("NCT").lstrip("0"): result for result in found}


def with_gene(found):
    return {name for name, result in found.items() if "gene/anywhere" in result.why}


def test_the_clinical_paper_on_the_variant_is_first(searcher):
    order = list(results(searcher, "abstracts", *BRAF))
    assert order[0] == "1"
    assert order.index("2") < order.index("4")
    assert order.index("10") < order.index("11"), "COSMIC names 1799T>A as V600E"


def test_genes_that_are_words_match_only_as_genes(searcher):
    assert with_gene(results(searcher, "abstracts", "lung cancer", "MET")) == {"5", "8"}
    assert with_gene(results(searcher, "abstracts", "lung cancer", "RET")) == {"ASCO_1-2"}


def test_synonyms_subtypes_and_biomarkers(searcher):
    assert "disease/title" in results(searcher, "abstracts", "Gastric cancer", "ERBB2")["7"].why
    assert "disease/anywhere" in results(searcher, "abstracts", "lung cancer", "MET")["8"].why
    assert with_gene(results(searcher, "abstracts", "melanoma", "tumor mutational burden")) == {"9"}


def test_whole_trials_and_bare_summaries_both_rank_by_what_they_ask_for(searcher):
    found = results(searcher, "trials", *BRAF)
    order = list(found)
    assert set(order[:2]) == {"1", "5"}
    assert order[2:4] == ["8", "4"]
    assert set(order[4:]) == {name for name in found if found[name].trial.may_exclude} == {"2", "3"}


def test_a_patient_who_lacks_a_marker_suits_the_trial_that_denies_it(searcher):
    found = results(searcher, "trials", "melanoma", "BRAF wild-type", "64", "male")
    assert "3" in with_gene(found)
    assert not found["3"].trial.may_exclude


@pytest.mark.parametrize("preset", [p.name for p in PRESETS if p.task == "trials"])
@pytest.mark.parametrize(
    ("age", "sex", "expected"),
    [
        ("17.9", "female", {"5", "6", "7"}),
        ("18", "female", {"1", "5", "6"}),
        ("5 months", "male", {"5"}),
        ("6 months", "male", {"5", "7"}),
        ("65", "male", {"1", "5", "10"}),
        ("", "", {"1", "5", "6", "7", "10"}),
    ],
)
def test_stated_limits_filter(searcher, preset, age, sex, expected):
    found = results(searcher, "trials", "melanoma", "BRAF", age, sex, preset=preset)
    assert found.keys() & {"1", "5", "6", "7", "9", "10"} == expected


def test_unknown_limits_and_closed_trials(searcher):
    found = results(searcher, "trials", *BRAF)
    assert found["1"].trial.eligibility["overall"] == "within limits"
    assert set(found["5"].trial.eligibility.values()) == {"unknown"}
    assert found.keys() - results(searcher, "trials", *BRAF, open_only=True).keys() == {"1"}


def test_passages_mark_the_matches_and_reasons_add_up(searcher):
    def marked(result):
        return {
            p.section: [(p.text[h.start : h.end], h.kind) for h in p.highlights]
            for p in result.passages
        }

    article = results(searcher, "abstracts", *BRAF)["1"]
    assert marked(article) == {
        "title": [("BRAF", "gene"), ("V600E", "variant"), ("melanoma", "disease")],
        "text": [("BRAFV600E", "variant"), ("melanoma", "disease")],
    }
    assert sum(article.why.values()) == pytest.approx(article.score, abs=0.02)
    assert marked(results(searcher, "trials", *BRAF)["2"])["exclusion"][0] == ("BRAF", "gene")


def test_what_each_of_the_papers_runs_adds(searcher):
    simple = results(searcher, "abstracts", *BRAF, preset="medsimp")
    assert {"age/MeSH", "disease/MeSH", "variant/title"} <= simple["1"].why.keys()
    assert simple.keys().isdisjoint({"12", "13"})
    assert "disease/concepts" in results(searcher, "abstracts", *BRAF, preset="medcreat")["12"].why
    annotated = results(searcher, "abstracts", *BRAF, preset="pubtator")
    assert "gene/PubTator" in annotated["13"].why.keys() & annotated["2"].why.keys()
    assert "7" in results(searcher, "abstracts", "gastric cancer", "ERBB2", preset="medcomp")
    trials = results(searcher, "trials", *BRAF, preset="mayoctsimp")
    assert {name for name in trials if "gene/affirmed" in trials[name].why} == {"1", "5"}


def test_scores_are_bm25(searcher):
    index = searcher.index("abstracts")
    plain, levelled = (
        tree.Phrase("title", ("sunlight",), s) for s in (tree.Scale.BM25, tree.Scale.LEVEL)
    )
    ((score, level),) = index.clause_scores([plain, levelled], ["4"])
    assert score == pytest.approx(level * 2.2 * math.log(1 + (index.size - 0.5) / 1.5), rel=1e-4)
    assert 1 / 2.2 < level < 1, "one mention, in a title shorter than the mean"


def test_query_syntax_is_only_text(searcher):
    assert next(iter(results(searcher, "abstracts", 'melanoma" (*', "BRAF \\ {V600E}"))) == "1"


@pytest.mark.parametrize("preset", PRESETS, ids=lambda preset: f"{preset.task}-{preset.name}")
def test_engines_give_the_same_scores(embedded, served, preset):
    one, other = Searcher(embedded), Searcher(served)
    for fields in (BRAF, ("lung cancer",), ("melanoma", MANY_GENES, "9", "f")):
        patient = Patient.parse(*fields, as_typed=True)
        expected = dict(one.rank(patient, preset))
        assert dict(other.rank(patient, preset)) == pytest.approx(expected, abs=1e-3)


PIECES = "BRAF MET c-kit p53 V600E c.1A>T exon 9 no loss fusion the A and ( ) , - / :: % é 中"


@settings(max_examples=60, deadline=None, derandomize=True)
@given(*[st.lists(st.sampled_from([*PIECES.split(), *[" "] * 12]), max_size=12).map("".join)] * 2)
def test_any_patient_gets_results_or_a_message(embedded, disease, gene):
    searcher = Searcher(embedded)
    with suppress(InputError):
        patient = Patient.parse(disease, gene, as_typed=len(gene) % 2 == 0)
        for preset in (PRESETS[0], PRESETS[3], PRESETS[5], PRESETS[6]):
            scores = [result.score for result in find_results(searcher, patient, preset)]
            assert scores == sorted(scores, reverse=True)
