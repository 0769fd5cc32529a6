"""Names that look like the patient's disease or gene, and are something else."""

from collections import Counter

import pytest

from metaindex.formats.search.documents import Document
from metaindex.formats.vocabularies.knowledge import HGNC, NCBI, Entry
from metaindex.search.index import fields
from metaindex.search.index.mining import Mined, write_mined
from metaindex.search.index.prepare import Preparer
from metaindex.search.language.analysis import phrase
from metaindex.search.language.knowledge import Concept, Knowledge, gene_concepts, write_knowledge
from metaindex.search.patient import Patient
from metaindex.search.query.expansion import SMALL_CLASS, expand
from metaindex.search.query.widening import widened

CONCEPTS = [
    Concept("ncit:1", "Lymphoma"),
    Concept("ncit:2", "Lung Cancer"),
    Concept("mesh:3", "Anaplastic Lymphoma Kinase"),
    Concept("mesh:4", "Protein-Tyrosine Kinases"),
    *(Concept(f"mesh:k{n}", "A Kinase", parents=["mesh:4"]) for n in range(SMALL_CLASS)),
    Concept("mesh:D018358", "Neuroendocrine Tumors"),
    Concept("mesh:D008545", "Melanoma", parents=["mesh:D018358"]),
    Concept("mesh:5", "Carcinoid Tumor", parents=["mesh:D018358"]),
    Concept("gene:6", "ALK", full_names=["ALK receptor tyrosine kinase"]),
    Concept("gene:7", "ROS1", full_names=["ROS proto-oncogene 1"]),
    Concept("gene:8", "FGFR4", full_names=["FGF receptor 4", "protein-tyrosine kinase"]),
    Concept("gene:9", "EP300"),
]
DEFINED = {
    "ALK": "anaplastic lymphoma kinase",
    "ROS": "reactive oxygen species",
    "FGFR": "FGF receptor",
    "SCLC": "small cell lung cancer",
    "MRD": "minimal residual disease",
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """A function that expands a patient as the default does."""
    folder = tmp_path_factory.mktemp("names")
    write_knowledge(folder / "knowledge", CONCEPTS, [])
    knowledge = Knowledge(folder / "knowledge")
    seen = {f"acronym|{short}|{' '.join(phrase(long))}": 3 for short, long in DEFINED.items()}
    seen |= {f"drug|{code}|{gene}": 5 for code in ("ep300", "zz300") for gene in ("", "gene:6")}
    write_mined(folder / "mined", Counter(seen), knowledge)

    def everywhere(words):
        return [1] * len(words)

    def expanded(*patient):
        expansion = expand(Patient.parse(*patient, as_typed=True), knowledge, everywhere)
        return widened(expansion, knowledge, Mined(folder / "mined"), everywhere)

    return expanded


def test_a_gene_named_after_a_cancer_is_not_that_cancer():
    text = "Anaplastic lymphoma kinase (ALK) was tested. EML4-ALK was found in lung cancer."
    documents = [Document("1", title="A test", text=text), Document("2", title="ALK in lymphoma")]
    gene, cancer = Preparer(CONCEPTS, set()).prepare(documents).rows
    assert gene[fields.CONCEPTS] == "ncit:2"
    assert " ".join(phrase("EML4-ALK")) in gene[fields.TEXT]
    assert cancer[fields.CONCEPTS] == "ncit:1"


def test_initials_stand_for_a_name_unless_they_mean_another(read):
    assert ("SCLC",) in read("small cell lung cancer").disease.synonyms
    assert ("SCLC",) not in read("squamous cell lung cancer").disease.synonyms
    findings = "mitotic rate drop, hidden repair defect"
    taken, free = read("lung cancer", findings).markers
    assert ("MRD",) not in taken.synonyms
    assert ("HRD",) in free.synonyms


def test_a_genes_family_and_names_are_its_own(read):
    ros1, fgfr4, alk = read("lung cancer", "ROS1, FGFR4, ALK").markers
    assert ros1.relatives == []
    assert fgfr4.relatives == [("FGFR",)]
    assert phrase("FGF receptor 4") in fgfr4.synonyms
    assert phrase("protein-tyrosine kinase") not in fgfr4.synonyms
    assert phrase("anaplastic lymphoma kinase") in alk.synonyms


def test_a_gene_is_no_drug(read):
    assert [drug for drug, _ in read("lung cancer", "ALK").drugs] == [("zz300",)]


def test_melanoma_is_no_neuroendocrine_tumor(read):
    assert set(read("neuroendocrine tumor").disease.family) == {"mesh:D018358", "mesh:5"}


def test_a_fusions_own_variant_comes_before_the_pair(read):
    fusion, mutated = read("leukemia", "EML4-ALK, BCR-ABL1 (T315I)").alterations
    assert (fusion.variants, mutated.variants) == ([phrase("EML4-ALK")], [phrase("T315I")])


def test_a_shared_alias_goes_to_the_gene_with_the_best_claim():
    entries = [
        Entry(NCBI, "1", "HRAS", ["Ki-ras", "OLD2", "BOTH1"]),
        Entry(NCBI, "2", "KRAS", ["Ki-ras", "OLD2", "BOTH1"]),
        Entry(HGNC, "1", "HRAS", ["OLD2"]),
    ]
    aliases = {gene.name: gene.synonyms for gene in gene_concepts(entries)}
    assert aliases == {"HRAS": ["OLD2", "BOTH1"], "KRAS": ["Ki-ras", "BOTH1"]}
