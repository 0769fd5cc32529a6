"""What each part of the default profile is worth, on the test citations.

python benchmarks/ablation.py WORKSPACE
"""

import csv
import sys
import tempfile
from pathlib import Path

from common import MESH, TEST, TRAIN, metaindex, print_header, print_row, read_table

FIELDS = ("pmid", "title", "abstract", "journal", "date")


def write_without(path: Path, *dropped: str) -> Path:
    kept = [name for name in FIELDS if name not in dropped]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*kept, "mesh"])
        for record in read_table(TEST).to_pylist():
            writer.writerow([*(record[name] for name in kept), ";".join(record["heading_uis"])])
    return path


def show(title: str, measures: dict) -> None:
    names = ("micro_precision", "micro_recall", "micro_f", "macro_f")
    print_row([title, *(measures[name] for name in names)])


def main() -> None:
    print_header("Variant", "Micro P", "Micro R", "Micro-F", "Macro-F")
    with tempfile.TemporaryDirectory() as name:
        whole = Path(sys.argv[1])
        metaindex("ingest", "-w", whole, "--mesh", MESH, TRAIN)
        metaindex("train", "-w", whole, "--set", "complete=false")
        result = metaindex("evaluate", "-w", whole, TEST)
        show("The default", result["selection"])
        alone = {row["method"]: row for row in result["methods"]}
        for method in ("ranker", "svm", "candidates", "dictionary"):
            show(f"`{method}` alone", alone[method])
        for point in ("precise", "broad"):
            show(
                f"`--point {point}`",
                metaindex("evaluate", "-w", whole, "--point", point, TEST)["selection"],
            )
        for dropped in (["journal", "date"], ["abstract"], ["abstract", "journal", "date"]):
            path = write_without(Path(name, "test.csv"), *dropped)
            title = f"Test citations with no {' or '.join(dropped)}"
            show(title, metaindex("evaluate", "-w", whole, path)["selection"])


if __name__ == "__main__":
    main()
