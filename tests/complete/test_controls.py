"""Limits, thresholds, branches and most-specific-only, for one run and in the overrides file."""

import pytest

import metaindex
from metaindex.errors import InputError
from metaindex.model.adjustments import adjusted, parse_overrides
from metaindex.model.controls import Controls
from metaindex.model.explanations.explainer import Explainer
from metaindex.model.file import ModelFile
from metaindex.model.indexer import Indexer
from metaindex.model.suggesting import Suggester
from tests import corpus, tiny
from tests.complete import records
from tests.complete.records import UNSEEN

PLACES = {name: places for _, name, _, places in records.DESCRIPTORS}


@pytest.fixture(scope="module")
def indexer():
    return records.trained()[0]


def results(indexer, **controls):
    return Suggester(indexer.with_controls(Controls(**controls))).suggest(UNSEEN)


def with_overrides(indexer, text):
    model = ModelFile(indexer.manifest, indexer.parts)
    return Indexer(adjusted(model, parse_overrides(text.encode(), "overrides.toml")))


def test_a_limit_keeps_the_surest_with_their_subheadings(indexer):
    limited = [each.headings for each in results(indexer, limit=2)]
    assert limited == [each.headings[:2] for each in results(indexer)]


def test_a_threshold_replaces_the_cut_offs_in_both_directions(indexer):
    def scores(**controls):
        return [
            term.score
            for each in results(indexer, **controls)
            for heading in each.headings
            for term in (heading, *heading.subheadings, *each.publication_types)
        ]

    assert min(scores(threshold=0.9)) >= 0.9
    assert len(scores(threshold=0.9)) < len(scores()) < len(scores(threshold=0.001))
    with pytest.raises(InputError, match="give only one"):
        Suggester(indexer.with_controls(Controls(threshold=0.5)), "broad")


@pytest.mark.parametrize("branch", ["C", "c99", "Invented Diseases", "D900098"])
def test_a_branch_is_a_letter_a_tree_number_or_a_heading(indexer, branch):
    def is_disease(heading):
        return any(place.startswith("C") for place in PLACES[heading.name])

    inside, outside = results(indexer, include=branch), results(indexer, exclude=[branch])
    for whole, kept, rest in zip(results(indexer), inside, outside, strict=True):
        assert kept.headings == [h for h in whole.headings if is_disease(h)]
        assert rest.headings == [h for h in whole.headings if not is_disease(h)]
        # The drugs go with the heading that they are mapped to.
        assert not kept.supplementary_concepts
        assert rest.supplementary_concepts == whole.supplementary_concepts


def test_most_specific_drops_ancestors_but_no_check_tag(indexer, monkeypatch):
    monkeypatch.setattr("metaindex.methods.ranker.method.LEAST_ESTIMATE", 0)

    def names(**controls):
        return [
            {h.name for h in each.headings} for each in results(indexer, threshold=0, **controls)
        ]

    # Not a heading that training saw, so it takes a mention to make it a candidate.
    citation = UNSEEN[0]._replace(title="Invented diseases of rats and animals")
    given, specific = (
        {h.name for h in Suggester(indexer.with_controls(own)).suggest([citation])[0].headings}
        for own in (Controls(threshold=0), Controls(threshold=0, most_specific=True))
    )
    assert given - specific == {"Invented Diseases"}
    assert all(
        kept <= whole for kept, whole in zip(names(most_specific=True), names(), strict=True)
    )


def test_the_overrides_file_gives_what_a_run_does(indexer):
    standing = with_overrides(indexer, 'include = ["C", "D"]\nexclude = "C99.003"\nlimit = 2')
    asked = results(indexer, include=["C", "D"], exclude=["C99.003"], limit=2)
    for one, other in zip(results(standing), asked, strict=True):
        assert [heading[:4] for heading in one.headings] == [h[:4] for h in other.headings]
        assert one.supplementary_concepts == other.supplementary_concepts
    assert max(len(each.headings) for each in results(standing, limit=1)) == 1
    digests = {
        with_overrides(indexer, f"limit = {n}").manifest["adjustments"]["digest"] for n in (1, 2)
    }
    assert len(digests) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('exclude = ["Z01"]', "'Z01' is not a branch"),
        ("include = [4]", "must be a list of branches"),
        ("limit = 0", "at least 1"),
        ('threshold = "high"', "from 0 to 1"),
    ],
)
def test_bad_controls_are_refused_with_their_file(indexer, text, cause):
    with pytest.raises(InputError, match=f"overrides.toml: .*{cause}"):
        with_overrides(indexer, text)


def test_why_not_names_the_control(indexer):
    last = results(indexer)[0].headings[-1].name

    def answer(**controls):
        explainer = Explainer(
            indexer.with_controls(Controls(**controls)), "balanced", why_not=[last]
        )
        return explainer.suggest(UNSEEN[:1])[0].why_not[0].answer

    assert answer(limit=1) == "It falls past the limit."
    assert "outside the branches" in answer(exclude=[last])
    assert "the threshold is 1" in answer(threshold=1)


def test_the_python_api_takes_controls_and_gives_every_part(indexer, tmp_path):
    loaded = metaindex.load(tiny.write_file(tmp_path / "m", indexer), exclude=["M"])
    wanted = results(indexer, exclude=["M"])
    assert loaded.index_fully(UNSEEN[0]) == wanted[0]
    table = corpus.table_of(UNSEEN).select(["pmid", "title", "abstract", "journal"])
    for given in (table, table.to_pandas()):
        indexed = loaded.index_table(given, types="kinds", concepts="drugs")
        cells = indexed["drugs"].to_pylist() if given is table else indexed["drugs"]
        assert [[term["name"] for term in cell] for cell in cells] == [
            [term.name for term in each.supplementary_concepts] for each in wanted
        ]
