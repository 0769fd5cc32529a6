import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from metaindex.errors import InputError, ModelError
from metaindex.formats.citations.record import Citation
from metaindex.model.indexer import Indexer
from metaindex.pipeline import models
from metaindex.pipeline.evaluation import evaluate
from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.score.job import score
from metaindex.pipeline.train.job import train
from metaindex.workspace import opening, storage
from metaindex.workspace.model_store import open_stored
from metaindex.workspace.model_tables import PREDICTIONS
from metaindex.workspace.workspace import OVERRIDES
from tests.corpus import DESCRIPTORS, RATS, topic_ui
from tests.invented import write_mesh, write_pubmed
from tests.workspaces import (
    LABELLED,
    TRAINED,
    baseline,
    command,
    copy_of,
    headings_from,
    quick_settings,
    rows,
    stored_headings,
)


@pytest.fixture(scope="module")
def two(scored, home):
    """A workspace, its current model, and a weaker one that learned from more citations."""
    workspace = copy_of(scored, home / "two")
    train(workspace, quick_settings(methods=["dictionary"], repeats=1, holdout=0.2))
    first, second = command(workspace, "models", "list", "--json")
    assert (first["current"], second["current"], second["citations"]) == (True, False, 320)
    return workspace, first["model"], second["model"]


def test_compare_uses_the_citations_that_neither_model_learned_from(two, tmp_path):
    workspace, current, challenger = two
    result = command(workspace, "models", "compare", challenger, "--json")
    unseen = baseline()[320:LABELLED]
    assert result["citations"] == len(unseen)
    binarizer = MultiLabelBinarizer().fit([[ui for ui, *_ in DESCRIPTORS]])
    gold = binarizer.transform([c.heading_uis for c in unseen])
    for side, model in (("challenger", challenger), ("incumbent", current)):
        found = headings_from(open_stored(workspace, model)[0], unseen)
        assigned = binarizer.transform([[h[1] for h in found if h[0] == c.pmid] for c in unseen])
        assert result[side]["micro_f"] == pytest.approx(f1_score(gold, assigned, average="micro"))
    assert result["micro_p"] < 0.01

    file = write_pubmed(tmp_path / "all.xml", baseline()[:LABELLED])
    assert models.compare(workspace, challenger, paths=[str(file)]) == result
    assert f"{challenger} is worse" in command(workspace, "models", "compare", challenger, file)
    with pytest.raises(ModelError, match="with itself"):
        models.compare(workspace, current)


def test_promote_rescore_and_roll_back(two, tmp_path):
    workspace, first, second = copy_of(two[0], tmp_path / "w"), *two[1:]
    storage.write_text(workspace.path(OVERRIDES), '[pin]\nHumans = "naive-bayes"\n')
    with pytest.raises(InputError, match=f"which model {second} did not fit for that heading"):
        models.promote(workspace, second)
    storage.delete(workspace.path(OVERRIDES))
    with pytest.raises(ModelError, match=f"has no model paper-1; it has {first}, {second}"):
        models.promote(workspace, "paper-1")

    command(workspace, "models", "promote", second, "--rescore")
    assert {row["model"] for row in rows(workspace, PREDICTIONS)} == {second}
    assert stored_headings(workspace) == headings_from(open_stored(workspace)[0], baseline())
    assert models.rollback(workspace) == {"current": first, "previous": second}
    assert open_stored(workspace)[0].manifest["id"] == first
    assert "score --all" in command(workspace, "score")
    with pytest.raises(ModelError, match="no promotion to undo"):
        models.rollback(workspace)


def test_a_damaged_cached_model_is_made_again(scored):
    path = open_stored(scored)[1]
    whole = path.read_bytes()
    path.unlink()
    path.write_bytes(whole[:-100])
    assert open_stored(scored)[1].read_bytes() == whole


def test_overrides_and_a_new_mesh_year_reach_every_way_of_running_the_model(workspace, tmp_path):
    renamed, deleted, new = topic_ui(0), topic_ui(1), "D000000123"
    year = [d for d in DESCRIPTORS if d[0] not in (renamed, deleted)]
    year += [(renamed, "Bazel Disease", ["Bazel Syndrome", "Dezel Syndrome"]), (new, "Wug Pox")]
    sighting = Citation("5000", "Wug pox in rats.", "We dosed rats.")
    citations = [*baseline(), sighting]
    before = headings_from(open_stored(workspace)[0], citations)
    files = write_pubmed(tmp_path / "new.xml", [sighting]), write_mesh(tmp_path / "d2025.xml", year)
    ingest(workspace, files[:1], files[1:])
    overrides = 'block = ["rat"]\n[pin]\nHumans = "dictionary"\n'
    storage.write_text(workspace.path(OVERRIDES), overrides)

    changes = command(workspace, "models", "mesh", "--json")
    assert changes["added"] == [{"ui": new, "name": "Wug Pox"}]
    assert changes["renamed"] == [{"ui": renamed, "name": "Bazel Disease", "was": "Bazel Syndrome"}]
    assert [(r["ui"], r["now_under"]) for r in changes["deleted"]] == [(deleted, "Bazel Disease")]

    score(workspace, everything=True)
    after, gone = stored_headings(workspace), {deleted, RATS, "D006801"}
    assert gone <= {ui for _, ui, *_ in before}
    assert [h for h in after if h[1] != new] == [h for h in before if h[1] not in gone]
    assert [h[:3] for h in after if h[1] == new] == [("5000", new, "new-terms")]
    assert {r["name"] for r in rows(workspace, PREDICTIONS) if r["ui"] == renamed} == {
        "Bazel Disease"
    }

    command(workspace, "models", "export", exported := tmp_path / "mesh.metaindex")
    assert headings_from(Indexer.load(exported), citations) == after
    said = command(workspace, "suggest", files[0], "--format=jsonl")
    assert "Wug Pox" in said
    assert RATS not in said
    held_out = baseline()[TRAINED:LABELLED]
    gold = {(c.pmid, ui) for c in held_out for ui in c.heading_uis if ui != deleted}
    assigned = {h[:2] for h in after if h[0] in {c.pmid for c in held_out}}
    file = write_pubmed(tmp_path / "held.xml", held_out)
    result = evaluate(opening.open_model(workspace.uri), None, [str(file)])["selection"]
    assert (result["tp"], result["fp"]) == (len(assigned & gold), len(assigned - gold))
    assert result["positives"] == len(gold)


def test_a_pin_survives_retraining_though_racing_drops_its_method(workspace):
    settings = quick_settings(racing=True, repeats=1, folds=3, default="naive-bayes")
    settings = settings.model_copy(update={"methods": ["naive-bayes", "adaboost"]})
    unpinned = train(workspace, settings)["id"]
    indexer = open_stored(workspace, unpinned)[0]
    dropped = next(h for h in indexer.headings if h not in indexer.fitted_headings("adaboost"))
    ui = indexer.vocabulary.uis[dropped]
    storage.write_text(workspace.path(OVERRIDES), f'[pin]\n{ui} = "adaboost"')
    models.promote(workspace, train(workspace, settings)["id"])
    found = headings_from(open_stored(workspace)[0], baseline())
    assert {method for _, heading, method, _ in found if heading == ui} == {"adaboost"}
