import pytest

from metaindex.formats.citations.record import Citation
from metaindex.model.explanations.explainer import Explainer
from metaindex.model.file import ModelFile
from metaindex.model.indexer import Indexer
from metaindex.model.rejections import REJECTIONS, Verdicts, learn_rejections
from metaindex.model.suggesting import Suggester
from tests import corpus, tiny
from tests.corpus import RATS, rat_studies, topic_ui


def rats_scores(indexer, citations):
    suggestions = Suggester(indexer).suggest(citations)
    return [next((h.score for h in s.headings if h.ui == RATS), None) for s in suggestions]


def taught(rejecting, accepting=(), score=None):
    base = tiny.trained()[0]
    verdicts = [Verdicts([], {RATS: score or own}) for own in rats_scores(base, rejecting)]
    verdicts += [Verdicts([RATS, "D000000"], {})] * len(accepting)
    learned = learn_rejections(base.featurizer, corpus.table_of([*rejecting, *accepting]), verdicts)
    return (
        Indexer(ModelFile(base.manifest, base.parts | {REJECTIONS: [learned]})) if learned else base
    )


def test_a_heading_goes_where_it_was_rejected_and_stays_elsewhere():
    indexer = taught(rat_studies(0, seed=3))
    alike, others = rat_studies(0, seed=4), rat_studies(5, seed=4) + rat_studies(9, seed=4)
    assert all(rats_scores(tiny.trained()[0], alike + others))
    assert not any(rats_scores(indexer, alike))
    assert all(rats_scores(indexer, others))
    (suggestion,) = Explainer(indexer, "broad", why_not=["Rats"]).suggest(alike[:1])
    assert suggestion.why_not[0].answer.startswith("Reviewers have kept rejecting it")
    assert topic_ui(0) in [heading.ui for heading in suggestion.headings]


@pytest.mark.parametrize(
    "lesson",
    [
        lambda: taught(rat_studies(0, seed=3)[:4]),
        lambda: taught(rat_studies(0, seed=3), score=0.4),
        lambda: taught(rat_studies(0, seed=3), accepting=rat_studies(0, seed=3)),
    ],
    ids=["too few", "only doubtful suggestions", "accepted as often"],
)
def test_rejections_that_prove_little_withhold_nothing(lesson):
    assert all(rats_scores(lesson(), rat_studies(0, seed=4)))


def test_a_citation_with_no_known_word_is_like_no_review():
    indexer, batch = taught(rat_studies(0, seed=3)), [Citation("1", "Zzz")]
    rats = indexer.vocabulary.labels(corpus.table_of(rat_studies(0, seed=4)[:1]))[0] * 0.5
    assert not indexer.rejections.overrule(
        indexer.featurizer.batch(corpus.table_of(batch)), rats
    ).any()
