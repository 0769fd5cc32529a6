"""Runs the examples of the README and of docs/.

A page opts in with the line `<!-- run -->` above a `sh` or `python` block. Its blocks run in order,
in a folder that holds what `example_folder` writes. A shell line is one `metaindex` command, which
may end in `< FILE` or `> FILE`. A `text` block that follows at once must name the same headings as
the last command prints.
"""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from metaindex.cli import app
from metaindex.formats.results.outputs import write_suggestions
from metaindex.formats.results.suggestions import Suggestion
from tests import corpus, invented, tiny

ROOT = Path(__file__).resolve().parents[1]
MARK = "<!-- run -->"
BLOCK = re.compile(rf"{MARK}\s*```(sh|python)\n(.*?)```(?:\s*```text\n(.*?)```)?", re.DOTALL)
# A line of shell goes on while it is inside quotes.
COMMAND = re.compile(r'(?:[^"\n#]|"[^"]*")+(?:#.*)?|#.*')
UI = re.compile(r"\b[CD]\d{6,9}\b")
NEEDS_SPARK = re.compile(r"\bspark\b|metaindex (demo|ingest|train|score|nightly)")
PAGES = [
    p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if MARK in p.read_text()
]


@pytest.fixture
def example_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("METAINDEX_CACHE", str(tmp_path / "cache"))
    tiny.write_workspace(tmp_path / "work")
    tiny.write_file(tmp_path / "mesh.metaindex", tiny.trained()[0])
    invented.write_mesh(tmp_path / "desc.xml", corpus.DESCRIPTORS)
    invented.write_pubmed(tmp_path / "baseline/1.xml.gz", corpus.invented_citations(300))
    invented.write_pubmed(tmp_path / "updates/2.xml.gz", tiny.UNSEEN)
    invented.write_pubmed(tmp_path / "indexed.xml", tiny.UNSEEN[:20])
    write_suggestions(map(Suggestion, tiny.UNSEEN[:5]), "ris", tmp_path / "library.ris")
    (tmp_path / "abstract.txt").write_text(tiny.UNSEEN[0].abstract)


def run_command(words):
    redirects = {}
    while len(words) > 2 and words[-2] in ("<", ">"):
        *words, sign, name = words
        redirects[sign] = Path(name)
    assert words[0] == "metaindex", f"only metaindex commands can be run, not {words}"
    given = redirects["<"].read_bytes() if "<" in redirects else None
    result = CliRunner().invoke(app, words[1:], given, catch_exceptions=False)
    assert result.exit_code == 0 and result.output, (words, result.output)
    if ">" in redirects:
        redirects[">"].write_bytes(result.stdout_bytes)
    return result.stdout


@pytest.mark.usefixtures("example_folder")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, request):
    text = page.read_text()
    blocks, names = BLOCK.findall(text), {}
    assert len(blocks) == text.count(MARK), "a mark is not followed by a sh or python block"
    for language, code, shown in blocks:
        if NEEDS_SPARK.search(code):
            names["spark"] = request.getfixturevalue("spark")
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
            continue
        for line in COMMAND.findall(code.replace("\\\n", "")):
            if words := shlex.split(line, comments=True):
                printed = run_command(words)
        if shown:
            assert set(UI.findall(shown)) == set(UI.findall(printed))


def anchors_of(page):
    """As GitHub makes them from the headings."""
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken
