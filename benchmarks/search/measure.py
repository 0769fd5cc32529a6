"""Measures `metaindex search` on the TREC Precision Medicine data, on both engines.

python benchmarks/search/measure.py index FOLDER [--url URL]    times the building of one index
python benchmarks/search/measure.py speed FOLDER                times queries, and compares engines
python benchmarks/search/measure.py quality FOLDER [--year Y]   scores each preset and a real run
"""

import argparse
import gzip
import re
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from metaindex.formats.search.documents import TASKS
from metaindex.formats.search.trec import Run, read_run
from metaindex.search.evaluation.measures import Judgments, evaluate, within
from metaindex.search.patient import Patient, read_patients
from metaindex.search.presets import DEFAULT, PRESETS, Preset, find_presets
from metaindex.search.results import find_results
from metaindex.search.searcher import MAX_RESULTS, Searcher

sys.path.insert(0, str(Path(__file__).parents[1]))
from common import DATA, measured, metaindex, print_row, run, timed

ENGINES = ("embedded", "server")
SETS = {"2017": "2017", "2018": "2018-odd"}
REAL_RUNS = {
    "2017": {"abstracts": "mugpubboost", "trials": "mugctboost"},
    "2018": {"abstracts": "hpipubnone", "trials": "hpictall"},
}
PMID = re.compile(rb"\d+(?=</PMID>)")


def best(work: Callable[[], object], tries: int = 3) -> float:
    return min(timed(work)[0] for _ in range(tries))


def index(options: argparse.Namespace) -> None:
    data, engine = options.data, ENGINES[bool(options.url)]
    inputs = ["--mesh", data / "mesh/desc2024.xml.gz", "--knowledge", data / "knowledge"]
    inputs += [data / "trec-pm" / task for task in TASKS]
    if options.copies > 1:
        inputs.append(write_copies(data / "trec-pm", options.folder / "copies", options.copies - 1))
    inputs += ["--url", options.url] if options.url else []
    workspace = options.folder / engine
    taken, peak, summary = measured(metaindex, "search", "index", "-w", workspace, *inputs)
    documents = sum(summary[task] for task in TASKS)
    print(f"{engine}: {documents:,} documents in {taken:.1f} s, with {peak:.1f} GB")


def write_copies(source: Path, folder: Path, count: int) -> Path:
    """The citations and trials again, under new ids."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, count + 1):
        for path in [*source.glob("*/*.xml.gz"), *source.glob("*/*.tar.gz")]:
            content = gzip.decompress(path.read_bytes())
            if path.name.endswith(".tar.gz"):
                content = content.replace(b"<nct_id>NCT0", b"<nct_id>NCT%d" % number)
            else:
                content = PMID.sub(lambda m, n=number: b"%d" % (n * 10**8 + int(m[0])), content)
            (folder / f"{number}-{path.name}").write_bytes(gzip.compress(content, 1))
    return folder


def speed(options: argparse.Namespace) -> None:
    """Uses the 2017 topics. A warm query is one to an open index, for a patient seen before."""
    patients = read_patients(options.data / "trec-pm/topics2017.xml")
    workspaces = {e: options.folder / e for e in ENGINES if (options.folder / e).exists()}
    for task in TASKS:
        (preset,) = find_presets(DEFAULT, task)
        runs = {}
        for engine, workspace in workspaces.items():
            searcher = Searcher(workspace)
            calls = {
                "new patient, explained": partial(find_results, searcher, preset=preset),
                "top 10, explained": partial(find_results, searcher, preset=preset),
                "top 10": partial(searcher.rank, preset=preset, limit=10),
            }
            find_results(searcher, Patient.parse("chordoma", "EGFR"), preset)
            for name, call in calls.items():
                tries = 1 if name.startswith("new") else 3
                times = [1000 * best(partial(call, p), tries) for p in patients.values()]
                figures = f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms"
                print(f"{task}, {engine}, {name}: {figures}")
            if engine == ENGINES[0]:
                tops = [
                    [searcher.rank(p, preset, n)[:10] for n in (10, 1000)]
                    for p in patients.values()
                ]
                same = sum(abs(one[-1][1] - other[-1][1]) < 1e-3 for one, other in tops)
                print(
                    f"{task}: the top 10 is that of a full ranking for {same} of {len(tops)} topics"
                )
            if len(workspaces) == len(ENGINES):
                runs[engine] = run_of(searcher, preset, patients, MAX_RESULTS)
        if len(runs) == len(ENGINES):
            judgments = judged(options.data, "2017", task, searcher)
            one, other = runs.values()
            # A ranking that is cut at the limit may differ among the ties at its end.
            whole = [topic for topic in one if len(one[topic]) < MAX_RESULTS]
            same = sum(one[topic].keys() == other[topic].keys() for topic in whole)
            scores = [evaluate(e, run, judgments).means["nDCG@100"] for e, run in runs.items()]
            print(f"{task}: same documents for {same} of {len(whole)} topics;", end=" ")
            print(f"nDCG@100 {scores[0]:.4f} embedded, {scores[1]:.4f} on the server")
    for engine, workspace in workspaces.items():
        command = [sys.executable, "-m", "metaindex", "search", "query", "-w", workspace]
        query = partial(run, *command, "--disease=melanoma", "--gene=BRAF")
        print(f"{engine}, `search query` from the shell: {best(query):.2f} s")


def quality(options: argparse.Namespace) -> None:
    searcher, year = Searcher(options.folder / "embedded"), options.year
    patients = read_patients(options.data / f"trec-pm/topics{year}.xml")
    for task in TASKS:
        judgments = judged(options.data, year, task, searcher)
        chosen = {topic: p for topic, p in patients.items() if topic in judgments.plain.grades}
        runs = {p.name: run_of(searcher, p, chosen) for p in PRESETS if p.task == task}
        name = REAL_RUNS[year][task]
        _, real = read_run(options.data / f"trec-pm/runs/{SETS[year]}-{name}.txt.gz")
        runs[name] = within(real, searcher.holding({d for ds in real.values() for d in ds}))
        print_scores(f"{task}, {year}", runs, judgments)


def print_scores(title: str, runs: dict[str, Run], judgments: Judgments) -> None:
    """With unjudged documents counted as wrong, and then with them left out."""
    measures = ("P@10", "nDCG@100", "MAP")
    print_row(
        [
            f"{title}, {len(judgments.plain.grades)} topics",
            *measures,
            *(f"judged {m}" for m in measures),
        ]
    )
    for name, whole in runs.items():
        both = (evaluate(name, r, judgments).means for r in (whole, judgments.judged_part(whole)))
        print_row([name, *(means[measure] for means in both for measure in measures)])


def run_of(
    searcher: Searcher, preset: Preset, patients: dict[str, Patient], limit: int = 1000
) -> Run:
    return {topic: dict(searcher.rank(p, preset, limit)) for topic, p in patients.items()}


def judged(data: Path, year: str, task: str, searcher: Searcher) -> Judgments:
    judgments = Judgments.read(sorted(data.glob(f"trec-pm/qrels/{SETS[year]}-{task}*")))
    return judgments.within(searcher.holding(judgments.documents()))


if __name__ == "__main__":
    steps = {step.__name__: step for step in (index, speed, quality)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("step", choices=steps)
    parser.add_argument("folder", type=Path, help="holds a workspace for each engine")
    parser.add_argument("--url", help="index on this server; `.ci/opensearch start` gives one")
    parser.add_argument(
        "--copies", type=int, choices=range(1, 11), default=1, help="index so many of each document"
    )
    parser.add_argument("--year", choices=SETS, default="2017", help="of 2018, the odd topics")
    parser.add_argument("--data", type=Path, default=DATA)
    parsed = parser.parse_args()
    steps[parsed.step](parsed)
