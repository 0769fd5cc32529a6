"""Accuracy and cost of subheadings, major topics, publication types and concepts.

    python benchmarks/complete.py WORKSPACE [--times]

WORKSPACE holds MeSH with its supplementary file, then medline/train, then medline/complete/train.
`--times` trains it with and without the second stage, and times both. Otherwise its current
model is measured.
"""

import argparse
import csv
import gzip
import os
import statistics
import sys

from common import DATA, TEST, metaindex, print_header, print_row, run, timed

from metaindex.formats.citations.inputs import read_files
from metaindex.model.evaluation.summary import evaluate_records
from metaindex.model.evaluation.tally import Tallier
from metaindex.report.parts import part_rows
from metaindex.workspace.opening import open_model

COMPLETE = DATA / "medline/complete"
RCT = "Randomized Controlled Trial"


def print_times(workspace: str) -> None:
    trainings = [
        timed(metaindex, "train", "-w", workspace, "--set", f"complete={complete}")
        for complete in ("true", "false")
    ]
    command = [sys.executable, "-m", "metaindex", "suggest", "-w", workspace, TEST]
    command += ["--format", "jsonl", "-o", os.devnull, "--model"]
    # The first round copies each model out of its table.
    rounds = [[timed(run, *command, model["id"])[0] for _, model in trainings] for _ in range(4)]
    suggesting = list(map(statistics.median, zip(*rounds[1:], strict=True)))
    print_header("Seconds", "All four parts", "Main headings only", "Ratio")
    for name, (whole, main) in {"train": [t for t, _ in trainings], "suggest": suggesting}.items():
        print_row([name, whole, main, whole / main])


def print_accuracy(workspace: str) -> None:
    tallier, test = Tallier(open_model(workspace, None).indexer), [*read_files([COMPLETE / "test"])]
    with gzip.open(COMPLETE / "records.tsv.gz", "rt") as file:
        sources = csv.DictReader(file, delimiter="\t")
        kept = {row["pmid"] for row in sources if row["chemicals_kept"] == row["suppl_kept"] == "Y"}
    unknown = {"chemicals": None, "supplementary_concepts": None}
    test = [each if each.pmid in kept else each._replace(**unknown) for each in test]
    sets = {
        "test": test,
        "no source": [each._replace(journal="", affiliation="") for each in test],
        "title only": [each._replace(journal="", affiliation="", abstract="") for each in test],
        "L1000": read_files([DATA / "medline/mti/L1000-qualifiers.xml.gz"]),
    }
    print_header("Set", "Part", "Citations", "P", "R", "F", "Interval", "Calibration error")
    for name, records in sets.items():
        result = evaluate_records(tallier, records)
        rows = part_rows(result["complete"])
        types = result["complete"].get("publication_types", {}).get("each", [])
        ranker = next(row for row in result["methods"] if row["method"] == "ranker")
        others = {"Main headings": result["selection"], "The ranker alone": ranker}
        others |= {row["name"]: row for row in types if row["name"] == RCT}
        for row in rows:
            print_row([name, *row.values()])
        for part, own in others.items():
            print_row([name, part, "", *(own[f"micro_{m}"] for m in ("precision", "recall", "f"))])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("--times", action="store_true")
    arguments = parser.parse_args()
    (print_times if arguments.times else print_accuracy)(arguments.workspace)
