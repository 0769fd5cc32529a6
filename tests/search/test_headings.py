from metaindex.formats.search.pubtator import mesh_entity
from metaindex.pipeline.ingest.job import ingest
from metaindex.pipeline.score.job import score
from metaindex.pipeline.train.job import train
from metaindex.search.index import fields
from metaindex.search.index.indexing import build_index
from metaindex.search.index.store import Sources
from metaindex.search.patient import Patient
from metaindex.search.presets import find_presets
from metaindex.search.query import tree
from metaindex.search.searcher import Searcher
from metaindex.selection.settings import load_settings
from metaindex.workspace.workspace import Workspace
from tests.corpus import DESCRIPTORS, invented_citations, topic_name, topic_ui
from tests.invented import write_mesh, write_pubmed


def test_the_workspaces_model_supplies_headings(spark, tmp_path):
    def unindexed(first_pmid):
        originals = invented_citations(20, seed=first_pmid, first_pmid=first_pmid)
        return [c._replace(heading_uis=(), heading_names=()) for c in originals]

    stored, filed = unindexed(1000), unindexed(2000)
    citations = write_pubmed(tmp_path / "stored.xml", invented_citations(150) + stored)
    folder = str(tmp_path / "w")
    ingest(folder, [citations], [write_mesh(tmp_path / "desc2024.xml", DESCRIPTORS)])
    quick = {"methods": ["dictionary"], "default": "dictionary", "voting": False}
    train(Workspace.open(folder), load_settings("paper", quick | {"repeats": 1, "holdout": 0}))
    score(Workspace.open(folder))
    summary = build_index(folder, Sources([str(write_pubmed(tmp_path / "filed.xml", filed))]))
    assert (summary.abstracts, summary.with_predicted_headings) == (190, 40)

    searcher = Searcher(folder)
    for citations in (stored, filed):
        topic, pmid = next(
            (t, c.pmid) for c in citations for t in range(12) if topic_name(t).lower() in c.title
        )
        heading = mesh_entity(topic_ui(topic))
        (hits,) = searcher.index("abstracts").search([tree.Tags(fields.MESH, (heading,))], 200)
        assert pmid in dict(hits)
    patient = Patient.parse(f"severe {topic_name(topic)} of the ear", as_typed=True)
    expansion = searcher.expand(patient, *find_presets("medsimp", "abstracts"))
    assert (expansion.disease.concepts, expansion.disease_headings) == ([], (heading,))
