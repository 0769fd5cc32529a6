"""Fifty files as databases and reference managers wrote them, against counts made another way."""

import csv
import re
import tarfile
from xml.etree import ElementTree

import openpyxl
import pytest

from metaindex import read_files

TITLE_COLUMNS = ("Title", "title", "Article Title", "Title Primary", "TI")
ABSTRACT_COLUMNS = ("Abstract", "abstract", "Abstract Note", "AB")
# By the start of the file: what opens a record, a title and an abstract.
TAGS = {
    r"^PMID- ": (r"^PMID- ", r"^TI  - (.+)", r"^AB  - (.+)"),
    r"^TY  - ": (r"^TY  - ", r"^T[I1]  - +(\S.*)", r"^(?:AB|N2)  - +(\S.*(?:\n(?!..  -).*)*)"),
    r"^@ARTICLE": (r"^@ARTICLE", r"^title=\{(.+)\}", r"^abstract=\{(.+)\}"),
    r"^FN ": (r"^PT ", r"^TI (.+)", r"^AB (.+)"),
    r"^<\d+>": (r"^<\d+>", r"^Title\n(.+)", r"^Abstract\n(.+)"),
}


@pytest.fixture(scope="module")
def folder(shared_data, tmp_path_factory):
    with tarfile.open(shared_data / "formats/exports.tar.gz") as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("real"), filter="data")
    return folder / "exports"


def from_rows(rows):
    at, header = next((at, r) for at, r in enumerate(rows) if set(r) & set(TITLE_COLUMNS))
    # A row with one cell is Abstrackr's divider.
    records = [dict(zip(header, r, strict=False)) for r in rows[at + 1 :] if any(r[1:])]
    groups = (TITLE_COLUMNS, ABSTRACT_COLUMNS)
    return [[next((r[c] or "" for c in group if c in r), "") for group in groups] for r in records]


def titles_and_abstracts(path):
    """Tagged text may give only the first line of each."""
    if path.suffix == ".xlsx":
        return from_rows(list(openpyxl.load_workbook(path).active.values))
    if path.suffix == ".xml":
        return [
            [
                "".join(t for e in record.iter(tag) for t in e.itertext())
                for tag in ("title", "abstract")
            ]
            for record in ElementTree.parse(path).iter("record")
        ]
    text = path.read_text("utf-8-sig")
    if path.name.startswith("wos_tab"):
        return from_rows([line.split("\t") for line in text.split("\n")])
    if path.suffix in (".csv", ".tsv"):
        separator = "\t" if path.suffix == ".tsv" else ";" if "excel" in path.name else ","
        with path.open(encoding="utf-8-sig", newline="") as file:
            return from_rows(list(csv.reader(file, delimiter=separator)))
    opening, *fields = next(tags for sign, tags in TAGS.items() if re.search(sign, text, re.M))
    return [
        [found[1] if (found := re.search(field, record, re.M)) else "" for field in fields]
        for record in re.split(opening, text, flags=re.M)[1:]
    ]


def start(text):
    return re.sub(r"</?\w+>|\W", "", text)[:30]


def test_every_file_gives_its_records_titles_and_abstracts(folder):
    paths = sorted(folder.iterdir())
    assert len(paths) == 50
    for path in paths:
        citations, expected = list(read_files(path)), titles_and_abstracts(path)
        assert expected and not any(c.problem for c in citations), path.name
        found = [[start(c.title), start(c.abstract)] for c in citations]
        assert found == [list(map(start, pair)) for pair in expected], path.name
        assert len({c.pmid for c in citations}) == len(citations), path.name
        assert not any(re.search("©|[Cc]opyright|rights res", c.abstract) for c in citations)


def test_a_paper_has_the_same_words_in_every_format(folder):
    groups = [
        ["baseline.csv", "baseline.tsv", "baseline.xlsx", "baseline.ris", "baseline_citavi.ris"],
        ["blue-light.ris", "blue-light.xml"],
        [
            "baseline_embase.csv",
            "baseline_embase.ris",
            "baseline_embase.xlsx",
            "baseline_excel.csv",
        ],
        ["baseline_scopus.csv", "baseline_scopus.ris"],
    ]

    def words(name):
        # The files themselves differ in punctuation.
        return sorted(
            re.findall(r"\w+", f"{c.title} {c.abstract}") for c in read_files(folder / name)
        )

    for first, *others in groups:
        assert all(words(other) == words(first) for other in others), first


@pytest.mark.parametrize("name", ["blue-light.ris", "blue-light.xml"])
def test_endnotes_keywords_give_exactly_pubmeds_headings(folder, name):
    found = {c.pmid: c.medline_headings for c in read_files(folder / name)}
    for citation in read_files(folder / "blue-light.nbib"):
        assert found[citation.pmid] == citation.medline_headings
