import csv

from metaindex.formats.citations.record import Citation
from metaindex.model.suggesting import Suggester
from metaindex.pipeline import reviews
from metaindex.pipeline.spark.tables import read
from metaindex.workspace.model_store import open_stored
from metaindex.workspace.model_tables import PREDICTIONS, REVIEWS
from metaindex.workspace.reviews.places import open_store
from metaindex.workspace.tables import CITATIONS
from tests import corpus, invented
from tests.corpus import rat_studies
from tests.workspaces import QUICK_OPTIONS, TRAINED, command, rows, unindexed


def review(workspace, path, *export):
    """Rejects Rats and accepts the rest, but leaves a row of the last citation undecided."""
    command(workspace, "reviews", "export", *export, "-o", path)
    with path.open() as file:
        header, *body = csv.reader(file)
    for row in body[:-1]:
        row[3] = "no" if row[2] == "Rats" else "yes"
    with path.open("w") as file:
        csv.writer(file).writerows([header, *body])
    command(workspace, "reviews", "import", path, "--reviewer", "ana")
    return list(dict.fromkeys(row[0] for row in body))[:-1]


def test_finished_reviews_teach_the_next_model_and_outlast_nlms_files(workspace, tmp_path):
    seen = list(map(unindexed, rat_studies(0, seed=3)[:10]))
    finished = review(
        workspace, tmp_path / "1.csv", invented.write_pubmed(tmp_path / "r.xml", seen)
    )
    manifest = command(workspace, "train", *QUICK_OPTIONS, "--json")
    assert manifest["citations"] == TRAINED + 9

    def has_rats(model, citations):
        suggestions = Suggester(open_stored(workspace, model)[0]).suggest(citations)
        return {corpus.RATS in [heading.ui for heading in each.headings] for each in suggestions}

    assert has_rats(None, rat_studies(0, seed=4)) == {True}
    assert has_rats(manifest["id"], rat_studies(0, seed=4)) == {False}
    assert has_rats(manifest["id"], rat_studies(5, seed=4)) == {True}

    # Overnight, NLM indexes a reviewed citation, and one review is reopened.
    newer = review(workspace, tmp_path / "2.csv", "--count", 4)
    open_store(workspace).save(finished[2], 1, "ana", is_finished=False)
    later = seen[0]._replace(heading_uis=[corpus.RATS], heading_names=["Rats"], status="MEDLINE")
    french = Citation(
        "77777", "Nous avons suivi les rats pendant deux ans et la guérison a été complète"
    )
    invented.write_pubmed(tmp_path / "updates" / "pubmed24n0002.xml.gz", [later, french])
    night = command(workspace, "nightly", tmp_path / "updates", "--json")
    assert (night["reviews"]["taken"], night["reviews"]["reopened"]) == (len(newer), 1) == (3, 1)
    stored = {row["pmid"]: row["heading_names"] for row in rows(workspace, REVIEWS)}
    assert stored.keys() == {*finished, *newer} - {finished[2]}
    assert "Bazel Syndrome" in stored[later.pmid] and "Rats" not in stored[later.pmid]

    citations = read(workspace, CITATIONS).where(f"pmid IN ('{later.pmid}', '1')")
    others = reviews.without_reviewed(citations, reviews.reviewed_citations(workspace))
    assert [row.pmid for row in others.collect()] == ["1"]
    searched = reviews.with_reviewed_headings(workspace, citations).orderBy("pmid").collect()
    own = corpus.invented_citations(1)[0].heading_names
    assert [row.heading_names for row in searched] == [own, stored[later.pmid]]

    flagged = {row["pmid"]: row["flag"] for row in rows(workspace, PREDICTIONS) if row["flag"]}
    assert flagged == {"77777": "language: French, which the model has not learned"}
    assert night["scoring"]["drift"]["flagged"] == 1
