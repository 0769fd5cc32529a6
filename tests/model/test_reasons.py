import re

import numpy as np
import pyarrow as pa
import pytest

from metaindex.formats.citations.record import Citation
from metaindex.formats.io.bundle import table_bytes
from metaindex.mesh.check_tags import HUMANS
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods import registry
from metaindex.methods.base import Rule
from metaindex.methods.imported import index_predictions
from metaindex.model.adjustments import Overrides, adjusted
from metaindex.model.explanations.explainer import INFERRED, Explainer
from metaindex.model.explanations.reasons import choice
from metaindex.model.file import FITTED_HEADINGS, MAPPING, ModelFile
from metaindex.model.indexer import Indexer
from metaindex.model.suggesting import Suggester
from metaindex.text.analyzer import Analyzer
from metaindex.text.batch import Featurizer
from metaindex.text.naming import Wording, strongest
from tests import corpus, tiny

RATS = Citation("r", "On bazel syndrome", "Baxa baxb baxc baxd. We dosed rats.")
BAZEL = corpus.topic_ui(0)


def explained(indexer, citation=RATS, point="balanced", **options):
    return Explainer(indexer, point, explain=True, **options).suggest([citation])[0]


def why(suggestion, ui):
    return next(heading for heading in suggestion.headings if heading.ui == ui).explanation


def with_row(indexer, ui, recipes=(), parts=(), **changes):
    """The model with one row of its mapping changed, and perhaps more methods."""
    rows = [row | changes if row["ui"] == ui else row for row in indexer.mapping.to_pylist()]
    table = table_bytes(pa.Table.from_pylist(rows, indexer.mapping.schema))
    mapping = {MAPPING: [indexer.parts[MAPPING][0] | {"table": table}]}
    manifest = indexer.manifest | {"methods": [*indexer.manifest["methods"], *recipes]}
    return Indexer(ModelFile(manifest, indexer.parts | mapping | dict(parts)))


@pytest.mark.parametrize(
    ("profile", "point"), [("default", "balanced"), ("default", "broad"), ("paper", "balanced")]
)
def test_explaining_changes_no_heading_and_gives_each_its_reasons(profile, point):
    indexer, citations = tiny.trained(profile)[0], tiny.UNSEEN[:12]
    plain = Suggester(indexer, point).suggest(citations)
    detailed = Explainer(indexer, point, explain=True).suggest(citations)
    for before, after in zip(plain, detailed, strict=True):
        assert [heading._replace(explanation=None) for heading in after.headings] == before.headings
        assert all(h.method in h.explanation.reason or point == "broad" for h in after.headings)
        assert all(heading.explanation.lines for heading in after.headings)


def marked(citation, explanation, kind):
    spans = [span for span in explanation.spans if span.kind == kind]
    return [getattr(citation, span.field)[span.start : span.end] for span in spans]


@pytest.mark.parametrize(
    ("opening", "term"),
    [
        ("", "Bazelosis"),
        ("\U0001f9ec <p>Sj&ouml;gren &amp; <b>co</b>.</p> ", "Bazelosis"),
        ("Copyright © 2019 Invented Press. All rights reserved. ", "Ba<i>zel</i>osis"),
    ],
)
def test_the_sentence_leads_and_spans_point_into_the_text_as_given(opening, term):
    sentence = f"{term} in E. coli gave baxa and baxb."
    citation = Citation("s", "A disorder", f"{opening}Baxc baxd. {sentence} We dosed rats.")
    explanation = why(explained(tiny.trained()[0], citation), BAZEL)
    assert explanation.lines[0] == '"Bazelosis in E. coli gave baxa and baxb."'
    assert marked(citation, explanation, "sentence") == [sentence]
    assert marked(citation, explanation, "term") == [term]
    words = " ".join(marked(citation, explanation, "word")).lower().split()
    assert words and all(word.startswith("bax") for word in words)


def test_a_long_sentence_is_cut_around_its_term():
    filler = " ".join(corpus.FILLER)
    citation = Citation("s", "Baxa baxb baxc", f"{filler} bazelosis baxd {filler}.")
    sentence = why(explained(tiny.trained()[0], citation), BAZEL).sentence
    assert re.fullmatch(r"\.\.\. .{100,150} bazelosis .{100,150} \.\.\.", sentence)


def test_a_denied_mention_is_never_support_and_why_not_says_so():
    citation = RATS._replace(abstract="Baxa baxb baxc. No rats were dosed. It was not dezelosis.")
    suggestion = explained(tiny.trained()[0], citation, why_not=["Rats", "Dezel Syndrome"])
    for heading in [*suggestion.headings, *(heading for heading, _ in suggestion.why_not)]:
        shown = " ".join(heading.explanation.lines + marked(citation, heading.explanation, "term"))
        assert not re.search("rats|dezelosis", shown)
    assert '"dezelosis" is denied.' in suggestion.why_not[1].answer


def test_a_term_inside_another_is_no_support_even_as_a_strong_word():
    descriptors = [*corpus.DESCRIPTORS, ("D900100", "Rat Tail Sign", [], ["C99.100"])]
    base, citation = tiny.trained()[0], RATS._replace(abstract="We dosed for the rats tail sign.")
    analyzer = Analyzer.build(Vocabulary.from_records(corpus.mesh_records(descriptors)))
    wording = Wording(
        Featurizer(analyzer, base.featurizer.lexicons).batch(corpus.table_of([citation]))
    )
    columns = np.array([c for c, word in wording.word_names.items() if word in ("rats", "dosed")])
    (line,) = strongest(wording.word_names, columns, np.ones(2))
    rats, sign = map(analyzer.vocabulary.find, ("Rats", "Rat Tail Sign"))
    assert wording.supporting(line, rats) == ["Strongest words: dosed"]
    assert wording.supporting(line, sign) == ["Strongest words: dosed; rats"]


def test_an_age_group_quotes_only_its_own_ages():
    ages = "Patients aged 8 years were seen. Patients aged 71 years were seen."
    citation = RATS._replace(abstract=f"Baxa baxb baxc. {ages}")
    suggestion = explained(tiny.trained()[0], citation, why_not=["Child", "Aged"])
    for (heading, _), age in zip(suggestion.why_not, ("8 years", "71 years"), strict=True):
        assert [t.removeprefix("aged ") for t in marked(citation, heading.explanation, "term")] == [
            age
        ]
        assert heading.explanation.sentence == f"Patients aged {age} were seen."


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_no_evidence_counts_against_an_assigned_heading(profile):
    explainer = Explainer(tiny.trained(profile)[0], "balanced", explain=True)
    cut = [citation._replace(abstract=citation.abstract[:40]) for citation in tiny.UNSEEN[:25]]
    headings = [heading for each in explainer.suggest(cut) for heading in each.headings]
    lines = [line for heading in headings for line in heading.explanation.lines]
    assert any("most similar" in line for line in lines)
    assert not any(re.search(r"\b0 of", line) for line in lines)


def test_the_rankers_evidence_is_true_of_the_text_and_the_training_citations():
    indexer, fold_counts = tiny.trained()
    explanation = why(explained(indexer), BAZEL)
    evidence = "\n".join(explanation.evidence)
    assert 'Matched "bazel syndrome" (title)' in evidence
    assert re.search(r"Strongest words: .*bax[a-d]", evidence, re.IGNORECASE)
    training = {c.pmid: c.heading_uis for c in corpus.invented_citations(400)}
    assert [BAZEL in training[pmid] for pmid, _ in explanation.similar] == [True] * 3
    method = indexer.method_names[indexer.chosen[indexer.vocabulary.numbers[BAZEL]]]
    own = fold_counts.to_pandas().query(f"ui == {BAZEL!r} and method == {method!r}")
    assert explanation.precision == pytest.approx(own.tp.sum() / (own.tp.sum() + own.fp.sum()))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (
            {"method": "svm", "challenger": "svm", "p_value": 0.002},
            "svm beat the default method, ranker, on 50 training citations:"
            " mean F1 0.80 against 0.70, p = 0.002.",
        ),
        ({"challenger": "svm", "p_value": 0.3}, "none did clearly better"),
        ({"challenger": "svm", "p_value": 1.0}, "0.80 for svm. A rival must win significantly"),
        ({"challenger": None, "p_value": None}, "no other came to a test"),
        ({"positives": 0}, "No training citation has this heading"),
    ],
)
def test_the_reason_follows_the_mapping(changes, expected):
    row = {"method": "ranker", "positives": 50, "mean_scores": [("ranker", 0.7), ("svm", 0.8)]}
    indexer = with_row(tiny.trained()[0], BAZEL, **row | changes)
    heading = indexer.vocabulary.numbers[BAZEL]
    assert expected in choice(indexer, heading, (row | changes)["method"])[0]


def every_heading(indexer):
    return [{FITTED_HEADINGS: indexer.headings}]


def test_a_vote_shows_the_evidence_of_those_that_voted_for_it():
    base = tiny.trained()[0]
    options = {"needed": 1, "voters": ["dictionary-title", "dictionary"]}
    recipe = {"name": "vote-1", "kind": "vote", "options": options}
    indexer = with_row(
        base, corpus.RATS, [recipe], {"vote-1": every_heading(base)}, method="vote-1"
    )
    indexer.parts.update({name: every_heading(base) for name in options["voters"]})
    assert why(explained(indexer), corpus.RATS).evidence == [
        "1 of 2 methods vote for it: dictionary",
        'dictionary: Matched "rats" (abstract)',
    ]


class Outsider(Rule):
    def score(self, model, batch, headings):
        return np.ones(batch.shape)


def test_another_packages_method_needs_no_explain_of_its_own(monkeypatch):
    base, built_in = tiny.trained()[0], registry.method_class
    monkeypatch.setattr(registry, "method_class", lambda n: Outsider if n == "x" else built_in(n))
    recipe = {"name": "x", "kind": "method", "options": {}}
    row = {"method": "x", "p_value": 0.001, "mean_scores": [("x", 0.9), ("ranker", 0.5)]}
    indexer = with_row(base, HUMANS, [recipe], {"x": every_heading(base)}, **row)
    explanation = why(explained(indexer), HUMANS)
    assert explanation.reason.startswith("x beat") and explanation.evidence == [INFERRED]
    monkeypatch.setattr(Outsider, "explain", lambda *_: ["Always"])
    assert why(explained(indexer), HUMANS).evidence == ["Always"]


def test_an_import_answers_for_its_citations_and_its_fallback_for_the_rest():
    base = tiny.trained()[0]
    listed = pa.record_batch({"pmid": ["r"], "heading": [BAZEL], "score": [1.0]})
    arrays = index_predictions([listed], base.vocabulary)[0] | every_heading(base)[0]
    recipe = {"name": "mti", "kind": "import", "options": {"fallback": "ranker"}}
    indexer = with_row(base, BAZEL, [recipe], {"mti": [arrays]}, method="mti")
    assert why(explained(indexer), BAZEL).evidence == ["The imported predictions list it"]
    stand_in = why(explained(indexer, RATS._replace(pmid="other")), BAZEL)
    assert stand_in.reason == "ranker answers wherever mti does not."
    assert stand_in.precision is None


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_why_not_answers_for_every_heading(profile):
    indexer = tiny.trained(profile)[0]
    suggestion = explained(indexer, why_not=indexer.vocabulary.names)
    suggested = {heading.ui for heading in suggestion.headings}
    assert [heading.ui for heading, _ in suggestion.why_not] == indexer.vocabulary.uis
    for heading, answer in suggestion.why_not:
        assert (answer == "It is suggested.") == (heading.ui in suggested)
        if scored := re.search(r"scores it (\S+), below the cut-off of (\S+)\.", answer):
            assert float(scored[1]) == pytest.approx(heading.score, abs=0.006)
            assert heading.score < float(scored[2])
    answers = {heading.ui: answer for heading, answer in suggestion.why_not}
    assert "None of its terms is in the text" in answers[corpus.UNSEEN]


def test_pinned_blocked_and_new_headings_say_so():
    base = tiny.trained()[0]
    newer = corpus.mesh_records([*corpus.DESCRIPTORS, ("D900100", "Wibble Pox", [], ["C99.100"])])
    overrides = Overrides("o", (("Rats", "blocked"), ("Bazel Syndrome", "ranker")))
    model = adjusted(
        ModelFile(base.manifest, base.parts), overrides, Vocabulary.from_records(newer)
    )
    citation = RATS._replace(title="On bazel syndrome and wibble pox")
    suggestion = explained(Indexer(model), citation, why_not=["rat"])
    assert why(suggestion, BAZEL).reason.startswith("Pinned to ranker")
    assert why(suggestion, "D900100").reason.startswith("New in MeSH")
    assert "never assigns it. Blocked" in suggestion.why_not[0].answer


def test_a_review_lists_what_differs_from_the_records_own_indexing():
    names = ["Rat", "Animals", "Humans", "Not In MeSH"]
    indexed = RATS._replace(heading_uis=[""] * 4, heading_names=names)
    reviewer = Explainer(tiny.trained()[0], "balanced", review=True)
    reviewed, unindexed = reviewer.suggest([indexed, RATS])
    assert [heading.ui for heading in reviewed.review.would_add] == [BAZEL]
    assert [heading.ui for heading in reviewed.review.doubts] == [HUMANS]
    assert reviewed.review.unknown == ["Not In MeSH"]
    assert unindexed.review is None
