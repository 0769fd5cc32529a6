"""Runs the paper's experiments through the real commands, with their time and peak memory.

python benchmarks/paper/experiments.py [NAME ...]
"""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from common import MESH, TEST, TRAIN, measured, metaindex, print_header, print_row

EXPERIMENTS = {
    "all-headings": "",
    "all-headings-no-holdout": "--holdout 0",
    "no-guard": "--holdout 0 --set guard=false",
    "boosted": "--holdout 0 --set boost_min_positives=100",
    "check-tags": "--headings check-tags",
}


def main() -> None:
    print_header(
        "Experiment", "Citations", "Switched", "Baseline micro-F", "Micro-F", "p",
        "Baseline macro-F", "Macro-F", "Check tags", "Time", "Memory",
    )  # fmt: skip
    with tempfile.TemporaryDirectory() as folder:
        loaded = Path(folder, "loaded")
        metaindex("ingest", "-w", loaded, "--mesh", MESH, TRAIN)
        for name in sys.argv[1:] or EXPERIMENTS:
            workspace = shutil.copytree(loaded, Path(folder, name))
            command = ("train", "-w", workspace, "--profile", "paper", *EXPERIMENTS[name].split())
            seconds, gigabytes, model = measured(metaindex, *command)
            result = metaindex("evaluate", "-w", workspace, TEST)
            baseline = next(row for row in result["methods"] if row["method"] == "baseline")
            print_row(
                [
                    name, f"{model['citations']:,}",
                    f"{model['headings'] - model['selected'].get('baseline', 0):,}",
                    baseline["micro_f"], result["selection"]["micro_f"],
                    result["against_default"]["micro_p"],
                    baseline["macro_f_paper"], result["selection"]["macro_f_paper"],
                    result["check_tags"]["micro_f"], f"{seconds:.0f} s", f"{gigabytes:.1f} GB",
                ]
            )  # fmt: skip
            shutil.rmtree(workspace)


if __name__ == "__main__":
    main()
