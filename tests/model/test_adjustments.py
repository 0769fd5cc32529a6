import numpy as np
import pytest

from metaindex.errors import InputError
from metaindex.formats.citations.record import Citation
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.ranker.operating_points import BETAS
from metaindex.model.adjustments import Overrides, adjusted, parse_overrides
from metaindex.model.file import ModelFile
from metaindex.model.indexer import Indexer
from metaindex.selection.settings import load_settings
from tests import in_process
from tests.corpus import (
    DESCRIPTORS,
    RATS,
    invented_analyzer,
    invented_citations,
    mesh_records,
    table_of,
    topic_ui,
)
from tests.workspaces import headings_from

NEW = "D000000123"
NEXT_YEAR = Vocabulary.from_records(mesh_records([*DESCRIPTORS[:-1], (NEW, "Wug Pox", [], [])]))
CITATIONS = invented_citations(80, seed=3, first_pmid=900)


def trained(listed=None, **changes):
    settings = load_settings("default", {"folds": 3} | changes)
    citations = table_of(invented_citations(300))
    indexer, _ = in_process.train(citations, settings, invented_analyzer(), listed)
    return ModelFile(indexer.manifest, indexer.parts)


@pytest.fixture(scope="module")
def model():
    return trained()


def with_overrides(model, text, mesh=None):
    return Indexer(adjusted(model, parse_overrides(text.encode(), "overrides.toml"), mesh))


@pytest.mark.parametrize("point", BETAS)
def test_pins_blocks_and_deletions_hold_at_every_point_and_touch_nothing_else(model, point):
    pinned, deleted = topic_ui(2), DESCRIPTORS[-1][0]
    text = f'block = ["Rats"]\n[pin]\n{pinned} = "dictionary-title"'
    indexer = with_overrides(model, text, NEXT_YEAR)
    before, after = (headings_from(i, CITATIONS, point) for i in (Indexer(model), indexer))
    changed = {RATS, pinned, deleted}
    assert changed <= {heading[1] for heading in before}
    assert [h for h in after if h[1] != pinned] == [h for h in before if h[1] not in changed]
    in_title = {(c.pmid, "dictionary-title") for c in CITATIONS if "fizel syndrome" in c.title}
    assert {(pmid, method) for pmid, ui, method, _ in after if ui == pinned} == in_title
    reasons = {ui: indexer.adjustment(at) for at, ui in enumerate(indexer.vocabulary.uis)}
    assert {ui: reason.split()[0] for ui, reason in reasons.items() if reason} == {
        RATS: "Blocked", pinned: "Pinned", deleted: "Deleted", NEW: "New",
    }  # fmt: skip


@pytest.mark.parametrize("point", BETAS)
def test_a_new_heading_needs_its_term_in_the_title_or_repeated(model, point):
    citations = [
        Citation("title", "Wug pox."),
        Citation("passing", "Rats.", "Unlike wug pox."),
        Citation("repeated", "Rats.", "Wug pox (WP) spreads. WP is mild, and WP passes."),
    ]
    found = headings_from(with_overrides(model, "", NEXT_YEAR), citations, point)
    assert {pmid for pmid, ui, *_ in found if ui == NEW} == {"title", "repeated"}


def test_a_model_of_chosen_headings_gains_none():
    model = trained(np.arange(3), methods=["dictionary"], default="dictionary")
    assert with_overrides(model, "", NEXT_YEAR).headings.tolist() == [0, 1, 2]


def test_with_nothing_to_change_the_model_is_as_trained(model):
    assert adjusted(model, Overrides(), invented_analyzer().vocabulary) is model


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("block = [Rats]", "line 1"),
        ('blocked = ["Rats"]', "blocked is not understood"),
        ('[pin]\nblock = ["Rats"]', "block is not understood"),
        ('block = ["Newts"]', "'Newts' is not a heading"),
        ('block = ["Rats"]\n[pin]\nRat = "svm"', "Rats is listed twice"),
        ('[pin]\nRats = "rocchio"', r"did not fit for that heading \(it can use .*ranker"),
        ('[pin]\n"Wug Pox" = "ranker"', "the heading is newer than it"),
    ],
)
def test_a_bad_overrides_file_is_named_with_its_fault(model, text, message):
    with pytest.raises(InputError, match=f"overrides.toml: .*{message}"):
        with_overrides(model, text, NEXT_YEAR)
