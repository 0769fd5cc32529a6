import pytest

from metaindex.pipeline.ingest.works import Catalogue, Work, is_same_work

STORY = "we followed forty newts through three wet springs and weighed each one of them weekly"
STORY += " until the pond dried out"


def work(id="", title="newts in small ponds", abstract=STORY, doi="", journal="", year=None):
    return Work(id, doi, title, hash(abstract), abstract, journal, year)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (work("1"), work("7")),
        (work("1"), work("1", abstract="a wholly new text")),
        (work("1"), work("1", abstract="")),
        (work("1"), work("1", "newts in small ponds of kent")),
        (work(), work(abstract=f"{STORY} again")),
        (work(), work(title="newts in small pools")),
        (work(doi="10.1/a", abstract=""), work(title="newts in ponds", doi="10.1/a")),
        (work(title="editorial", abstract=""), work(title="editorial", abstract="")),
    ],
)
def test_the_same_work(one, other):
    assert is_same_work(one, other) and is_same_work(other, one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (work("1"), work("1", "toads on roads", "they cross at night")),
        (work("1", "survey a one", "text"), work("1", "survey b one", "text")),
        (work("1", "newts part i", ""), work("1", "newts part ii", "")),
        (work("1", "editorial", "on newts"), work("1", "editorial", "toads matter")),
        (work("1", "reply", "", year=2001), work("1", "reply", "", year=2009)),
        (work("1", "reply", "", journal="pond"), work("2", "reply", "", journal="bog")),
        (work(), work(abstract="a wholly new text")),
        (work(doi="10.1/a"), work(doi="10.1/b")),
        # A meeting's abstracts may share the DOI of their supplement.
        (work(doi="10.1/a"), work("", "toads on roads", "they cross", "10.1/a")),
    ],
)
def test_different_works(one, other):
    assert not is_same_work(one, other) and not is_same_work(other, one)


def test_keys_follow_works_when_rows_are_renumbered_and_a_files_own_duplicates_stay():
    toads = work("2", "toads on roads", "they cross at night")
    catalogue = Catalogue([])
    newts, toad, twin, named = catalogue.keys_of([work("1"), toads, work("3"), work("x", "a", "")])
    assert (newts, toad, twin, named) == ("local:1", "local:2", "local:3", "x")
    later = [toads._replace(id="1"), work("2", "olms in caves", "pale"), work("3"), work("4")]
    first, new, *others = catalogue.keys_of(later)
    assert (first, others) == (toad, [twin, newts]) and new.startswith("local:2~")
