import csv
import json
import math

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from typer.testing import CliRunner

from metaindex.analysis import analyze
from metaindex.analysis.strategy import in_ovid
from metaindex.cli import app
from metaindex.errors import InputError
from metaindex.formats.citations.record import Citation
from metaindex.mesh.vocabulary import Vocabulary
from tests import corpus, invented, tiny

# Each one's tree numbers, and how many of 10,000 training citations have it.
HEADINGS = {
    "Lung Diseases": ("C08.381", 300),
    "Allergies": ("C20.543", 200),
    "Wheeze": ("C08.381.100 C20.543.100", 50),
    "Wheeze, Nocturnal": ("C08.381.100.200 C20.543.100.200", 5),
    "Wheeze and Cough": ("C08.381.100.300 C20.543.100.300", 5),
    "Puffamol": ("D02.100", 20),
    "Inhalex": ("D02.200", 20),
    "Oddazine": ("D09.900", 1),
    "Gout": ("C05.550", 40),
    "Surveys": ("E05.318", 4_000),
}


class Model:
    """What `analyze` reads of a model, for seeds that have their own headings."""

    def __init__(self):
        rows = [
            (f"D8{n:05}", name, [], at.split())
            for n, (name, (at, _)) in enumerate(HEADINGS.items())
        ]
        self.vocabulary = Vocabulary.from_records(corpus.mesh_records(rows))
        self.headings, self.manifest = np.arange(len(rows)), {"citations": 10_000}
        self.mapping = pa.table({"positives": [uses for _, uses in HEADINGS.values()]})

    def check_point(self, point):
        pass


def seed(number, *headings):
    names = [heading.strip("*") for heading in headings]
    fields = {"heading_uis": [""] * len(names), "heading_names": names}
    return Citation(str(number), f"Seed {number}", medline_headings=list(headings), **fields)


@pytest.fixture(scope="module")
def result():
    wheezes = ["*Wheeze"] * 5 + ["Wheeze, Nocturnal"] * 3 + ["Wheeze and Cough"] * 2
    drugs = ["Puffamol"] * 5 + ["Inhalex"] * 4 + ["Oddazine"]
    seeds = [seed(n, *own, "Surveys") for n, own in enumerate(zip(wheezes, drugs, strict=True))]
    seeds += [seed(10, "Gout", "Puffamol", "Not In MeSH"), seeds[0]]
    return json.loads(json.dumps(analyze(seeds, Model()), allow_nan=False))


def test_headings_come_by_frequency_with_their_articles_and_distinctiveness(result):
    assert (len(result["articles"]), result["repeated"]) == (11, 1)
    assert result["unknown_headings"] == ["Not In MeSH"]
    surveys, puffamol, wheeze, *_ = result["headings"]
    assert (surveys["name"], surveys["count"]) == ("Surveys", 10)
    assert (puffamol["articles"], puffamol["major"]) == ([0, 1, 2, 3, 4, 10], [])
    assert wheeze["major"] == [0, 1, 2, 3, 4]
    assert wheeze["distinctiveness"] == pytest.approx(5 / 11 * math.log2(5 / 11 / 0.005), rel=0.01)
    assert surveys["distinctiveness"] < wheeze["distinctiveness"]


def test_only_the_narrowest_heading_that_covers_more_is_worth_exploding(result):
    (wheeze,) = result["explosions"]
    assert (wheeze["name"], wheeze["count"], wheeze["exploded_count"]) == ("Wheeze", 5, 10)
    assert wheeze["narrower"] == ["Wheeze, Nocturnal", "Wheeze and Cough"]


def test_the_strategy_joins_concepts_and_owns_up_to_the_strays(result):
    strategy = result["strategy"]
    assert sorted(strategy["pubmed"].split(" AND ")) == [
        '"Wheeze"[Mesh]',
        '("Puffamol"[Mesh] OR "Inhalex"[Mesh])',
    ]
    *lines, last = strategy["ovid"].splitlines()
    assert (sorted(lines), last) == (["Puffamol/ or Inhalex/", "exp Wheeze/"], "1 and 2")
    assert strategy["found"] == list(range(9))
    lacking = {m["article"]: [lines[at] for at in m["lacks"]] for m in strategy["missed"]}
    assert lacking == {9: ["Puffamol/ or Inhalex/"], 10: ["exp Wheeze/"]}


def test_two_headings_above_the_same_one_are_not_two_concepts():
    seeds = [*(seed(n, "Wheeze") for n in range(4)), seed(4, "Lung Diseases")]
    assert analyze(seeds, Model())["strategy"]["pubmed"] == '"Lung Diseases"[Mesh]'


def test_seeds_with_only_a_commonplace_heading_get_no_strategy():
    strategy = analyze([seed(1, "Surveys"), seed(2, "Surveys")], Model())["strategy"]
    assert (strategy["pubmed"], strategy["found"], len(strategy["missed"])) == ("", [], 2)


@pytest.mark.parametrize(
    "name", ["Wheeze and Cough", "Drug Use", "Georgia (Republic)", "3T3 Cells"]
)
def test_ovid_gets_quotes_around_a_name_that_it_would_parse(name):
    assert in_ovid([[{"name": name, "explode": True}]]) == f'exp "{name}"/'


@pytest.mark.parametrize("count", [0, 1_001])
def test_too_few_or_too_many_seeds_are_refused(count):
    with pytest.raises(InputError, match="from 1 to 1,000"):
        analyze((seed(n, "Gout") for n in range(count)), Model())


def test_the_command_uses_own_indexing_suggests_the_rest_and_writes_the_grid(tmp_path):
    bazel = [c for c in corpus.invented_citations(200, 3) if c.heading_uis[0] == corpus.topic_ui(0)]
    bare = [c._replace(heading_uis=(), heading_names=()) for c in bazel[6:8]]
    # Its own indexing stands, though the model would disagree.
    stray = bazel[8]._replace(heading_uis=[corpus.UNSEEN], heading_names=["Quorble Fever"])
    noise = Citation("999", "=qwx zzv 1x9 7kk 88q vvb")
    path = invented.write_pubmed(tmp_path / "seeds.xml", [*bazel[:6], *bare, stray, noise])
    model = tiny.write_file(tmp_path / "model", tiny.trained()[0])

    def run(*options):
        command = ["analyze", "--model", *map(str, (model, path, *options))]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    result = json.loads(run("--json", "-o", tmp_path / "grid.csv"))
    sources = [article["source"] for article in result["articles"]]
    assert sources == ["indexed"] * 6 + ["suggested"] * 2 + ["indexed", "none"]
    assert result["strategy"]["found"] == list(range(8))
    printed = run("-o", tmp_path / "grid.xlsx")
    assert '"Bazel Syndrome"[Mesh]' in printed and "Article 10 is flagged" in printed
    with (tmp_path / "grid.csv").open() as file:
        grid = {row[0]: row for row in csv.reader(file)}
    assert grid["Bazel Syndrome"][-10:] == ["x"] * 8 + [""] * 2
    assert grid["(title)"][-1].startswith("'=")
    assert openpyxl.load_workbook(tmp_path / "grid.xlsx").active.max_row == len(grid)
    with pytest.raises(InputError, match="must end in"):
        run("-o", tmp_path / "grid.pdf")
