"""Rebuilds the built-in model with the product's own commands, and measures it.

    python benchmarks/built_in.py FOLDER [--measure]

FOLDER gets the workspace. Run again, the script skips the steps that are done. It writes the model
into the package, unless `--measure` asks only for the figures of the one that is there.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
from common import DATA, L1000, MESH, TEST, TRAIN, metaindex, print_header, print_row, read_table
from lxml import etree
from lxml.builder import E

from metaindex.model.built_in import FILE
from metaindex.model.indexer import Indexer
from metaindex.text.tokens import keys_of

COMPLETE = DATA / "medline/complete"
TEST_SETS = {
    "medline/test": TEST,
    "complete/test": COMPLETE / "test",
    "L1000": L1000.with_name("L1000-qualifiers.xml.gz"),
}
# Training prunes most of the way, so that the ranker learns from nearly what is shipped.
OPTIONS = {
    "svm.least_weight": 0.19,
    "candidates.features": 30,
    "candidates.associations": 10,
    "candidates.companions": 16,
}


def supplementary_file(folder: Path) -> Path:
    """The data has the concepts as a table, and the product reads NLM's XML."""
    if (path := folder / "supp2024.xml.gz").exists():
        return path
    table, partial = DATA / "mesh/supplementary2024.tsv.gz", path.with_suffix(".part")
    with gzip.open(table, "rt") as rows, gzip.open(partial, "wb", compresslevel=1) as out:
        out.write(b"<SupplementalRecordSet>\n")
        for row in rows:
            ui, name, *terms, mapped = row.rstrip("\n").split("\t")
            out.write(_record(ui, name, " ".join(terms).split("|"), mapped.replace(",", "|")))
        out.write(b"</SupplementalRecordSet>\n")
    return partial.rename(path)


def _record(ui: str, name: str, terms: list[str], mapped: str) -> bytes:
    headings = (E.DescriptorReferredTo(E.DescriptorUI(each)) for each in mapped.split("|") if each)
    record = E.SupplementalRecord(
        E.SupplementalRecordUI(ui),
        E.SupplementalRecordName(E.String(name)),
        E.HeadingMappedToList(*map(E.HeadingMappedTo, headings)),
        E.ConceptList(E.Concept(E.TermList(*(E.Term(E.String(term)) for term in terms if term)))),
    )
    return etree.tostring(record) + b"\n"


def ingest(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    workspace = folder / "workspace"
    metaindex(
        "ingest", "-w", workspace, "--mesh", MESH, "--mesh", supplementary_file(folder), TRAIN
    )
    # Second, since these replace some of the first with their complete indexing.
    metaindex("ingest", "-w", workspace, COMPLETE / "train")
    return workspace


def build(workspace: Path) -> None:
    changes = [f"--set=options.{name}={value}" for name, value in OPTIONS.items()]
    model = metaindex("train", "-w", workspace, "--set=built_in=false", *changes)["id"]
    export = ("models", "export", "-w", workspace, FILE, "--model", model)
    print(metaindex(*export, "--max-size", "30MB", "--test", L1000))


def measure() -> None:
    seen = Indexer.load(FILE).trained_on
    print_header("Set", "Micro-F", "Macro-F", "Check tags", "Subheadings, stars, types, concepts")
    for name, path in TEST_SETS.items():
        if np.isin(keys_of(read_table(path)["pmid"].to_pylist()), seen).any():
            raise SystemExit(f"the model has learned from citations of {name}")
        result = metaindex("evaluate", path)
        main, tags = result["selection"], result["check_tags"]
        parts = ", ".join(f"{own['micro_f']:.3f}" for own in result["complete"].values())
        print_row([name, main["micro_f"], main["macro_f"], tags["micro_f"], parts])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--measure", action="store_true")
    arguments = parser.parse_args()
    if not arguments.measure:
        build(ingest(arguments.folder))
    measure()
