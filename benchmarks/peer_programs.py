"""Omikuji and Annif, each as a whole process from the same XML. peers.py runs this file with the
Python of an environment that has `annif[omikuji]` and `lxml`; it does not import metaindex.
"""

import gzip
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import joblib
import numpy as np
from lxml import etree

TOP = 50
ANNIF_PROJECTS = """
[bonsai]
backend = omikuji
cluster_balanced = False
cluster_k = 100
max_depth = 3
min_df = 2
{shared}
[mllm]
backend = mllm
{shared}
[ensemble]
backend = ensemble
sources = bonsai:0.75,mllm:0.25
{shared}
""".format(shared="language = en\nvocab = mesh\nanalyzer = snowball(english)\nlimit = 100\n")
MLLM_CITATIONS = 4_000
URI = "http://id.nlm.nih.gov/mesh/"


def records(path: Path, tag: str) -> Iterator[etree._Element]:
    for file in sorted(path.glob("*.xml.gz")) if path.is_dir() else [path]:
        with gzip.open(file) as stream:
            for _, record in etree.iterparse(stream, tag=tag, resolve_entities=False):
                yield record
                record.clear()


def citations(path: Path) -> Iterator[tuple[str, str, list[str]]]:
    for record in records(path, "MedlineCitation"):
        parts = (part.itertext() for part in record.iter("ArticleTitle", "AbstractText"))
        text = " ".join(" ".join(map("".join, parts)).split())
        yield record.findtext("PMID"), text, [d.get("UI") for d in record.iter("DescriptorName")]


def omikuji_train(folder: Path, source: Path, kind: Path) -> None:
    import omikuji
    from sklearn.feature_extraction.text import TfidfVectorizer

    _, texts, labels = zip(*citations(source), strict=True)
    vectorizer = TfidfVectorizer(sublinear_tf=True, min_df=2, dtype=np.float32)
    features = vectorizer.fit_transform(texts)
    numbers = {ui: n for n, ui in enumerate(sorted({ui for own in labels for ui in own}))}
    with (folder / "train.txt").open("w") as out:
        print(*features.shape, len(numbers), file=out)
        for own, row in zip(labels, _rows(features), strict=True):
            pairs = (f"{column}:{value:.6f}" for column, value in row)
            print(",".join(str(numbers[ui]) for ui in own), *pairs, file=out)
    settings = omikuji.Model.default_hyper_param()
    if kind.name == "bonsai":
        settings.cluster_balanced, settings.cluster_k, settings.max_depth = False, 100, 3
    omikuji.Model.train_on_data(str(folder / "train.txt"), settings).save(str(folder / "model"))
    joblib.dump((vectorizer, list(numbers)), folder / "vectorizer")


def omikuji_predict(folder: Path, source: Path) -> None:
    import omikuji

    vectorizer, uis = joblib.load(folder / "vectorizer")
    model = omikuji.Model.load(str(folder / "model"))
    model.densify_weights(0.05)
    pmids, texts, _ = zip(*citations(source), strict=True)
    for pmid, row in zip(pmids, _rows(vectorizer.transform(texts)), strict=True):
        for label, score in model.predict(row, top_k=TOP):
            print(pmid, uis[label], score)


def _rows(features) -> Iterator[list[tuple[int, float]]]:
    features.sort_indices()
    for start, stop in zip(features.indptr, features.indptr[1:], strict=False):
        columns, values = features.indices[start:stop], features.data[start:stop]
        yield list(zip(columns.tolist(), values.tolist(), strict=True))


def annif_train(folder: Path, source: Path, mesh: Path) -> None:
    from annif.cli import cli

    os.chdir(folder)
    Path("projects.cfg").write_text(ANNIF_PROJECTS)
    _write_skos(mesh, Path("mesh.ttl"))
    lines = [
        f"{text}\t{' '.join(f'<{URI}{ui}>' for ui in uis)}\n" for _, text, uis in citations(source)
    ]
    Path("all.tsv").write_text("".join(lines))
    sample = np.random.default_rng(0).permutation(len(lines))[:MLLM_CITATIONS]
    Path("some.tsv").write_text("".join(lines[at] for at in sample))
    jobs = f"--jobs {os.cpu_count()}"
    for command in (
        "load-vocab mesh mesh.ttl",
        f"train bonsai all.tsv {jobs}",
        f"train mllm some.tsv {jobs}",
    ):
        cli.main(command.split(), standalone_mode=False)


def _write_skos(mesh: Path, path: Path) -> None:
    from rdflib import RDF, SKOS, Graph, Literal, URIRef

    graph, owners = Graph(), {}
    for record in records(mesh, "DescriptorRecord"):
        concept = URIRef(URI + record.findtext("DescriptorUI"))
        name = record.findtext("DescriptorName/String")
        graph.add((concept, RDF.type, SKOS.Concept))
        graph.add((concept, SKOS.prefLabel, Literal(name, "en")))
        for term in {term.findtext("String") for term in record.iter("Term")} - {name}:
            graph.add((concept, SKOS.altLabel, Literal(term, "en")))
        owners |= {place.text: concept for place in record.iter("TreeNumber")}
    for place, concept in owners.items():
        if parent := owners.get(place.rpartition(".")[0]):
            graph.add((concept, SKOS.broader, parent))
            graph.add((parent, SKOS.narrower, concept))
    graph.serialize(path, "nt", encoding="utf-8")


def annif_predict(folder: Path, source: Path) -> None:
    from annif.corpus import Document
    from annif.registry import AnnifRegistry

    os.chdir(folder)
    project = AnnifRegistry("projects.cfg", "data", init_projects=False).get_project("ensemble")
    pmids, texts, _ = zip(*citations(source), strict=True)
    for start in range(0, len(texts), 32):
        results = project.suggest([Document(text) for text in texts[start : start + 32]])
        for pmid, result in zip(pmids[start:], results.filter(TOP), strict=False):
            for hit in result:
                print(pmid, project.subjects[hit.subject_id].uri.removeprefix(URI), hit.score)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
