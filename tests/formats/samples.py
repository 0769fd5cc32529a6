"""One invented citation in every input format, and how the tests read it."""

import io
import json
import zipfile

import openpyxl

from metaindex.formats.citations.inputs import read_citations
from metaindex.formats.citations.options import ReadOptions
from metaindex.formats.io.streams import open_bytes

TITLE, ABSTRACT = "Naps in café owls.", "Owls slept, then woke. AIM - none."
NAMES = ["Child, Preschool", "Humans", "Sleep"]
RECORD = {"pmid": "007", "title": TITLE, "abstractText": ABSTRACT, "meshMajor": NAMES}


def workbook(*sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def repacked(content, part, change):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out, "w") as new:
        for name in old.namelist():
            data = change(old.read(name)) if name.endswith(part) else old.read(name)
            new.writestr(name, data, zipfile.ZIP_DEFLATED, 1)
    return out.getvalue()


TEXT_SAMPLES = {
    "xml": f"""<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>007</PMID><Article>
<ArticleTitle>{TITLE}</ArticleTitle><Abstract><AbstractText>{ABSTRACT}</AbstractText></Abstract>
</Article><MeshHeadingList>{"".join(f"<DescriptorName>{n}</DescriptorName>" for n in NAMES)}
</MeshHeadingList></MedlineCitation></PubmedArticle></PubmedArticleSet>""",
    "nbib": f"""
PMID- 007
TI  - {TITLE}
AB  - Owls slept, then woke.
      AIM - none.
MH  - Child,
      Preschool
MH  - *Humans
MH  - Sleep/drug effects/*physiology
OT  - Owls
""",
    "ris": f"""Provider: a library

TY  - JOUR
ID  - 41
AN  - 007
DB  - PubMed
T1  - {TITLE}
N2  - Owls slept, then woke.
AIM - none.
KW  - Child, Preschool
Humans
KW  - *Sleep/de [Drug Effects]
KW  - night birds
ER  -
""",
    "ohsumed": f""".I 1
.U
007
.S
Owl J 8703; 4(6):491-5
.M
Child, Preschool; Humans; Sleep/*PH/DE.
.T
{TITLE}
.W
{ABSTRACT}
""",
    "csv": f'PMID,Title,Abstract,MeSH terms\n007,{TITLE},"{ABSTRACT}","{"; ".join(NAMES)}"\n',
    "semicolons.csv": f"sep=;\nMine\n\n TITLE ;id;mesh;text\n;;;\n{TITLE};007;{NAMES};{ABSTRACT}",
    "tsv": f"id\ttitle\tabstract\tmesh\n007\t{TITLE}\t{ABSTRACT}\t{'|'.join(NAMES)}\n",
    "jsonl": json.dumps(RECORD) + "\n\n",
    "json": json.dumps({"articles": [RECORD]}),
    "indented.json": json.dumps({"note": {"a": [1]}, "documents": [RECORD]}, indent=1),
    "array.json": json.dumps([RECORD]),
    "single.json": json.dumps(RECORD, indent=1),
    "2013.json": f"{{'articles'=[\n{json.dumps(RECORD)}\n]}}",
}
HEADER = ["PubMed ID", "Title", "Abstract Note", "MeSH"]
SAMPLES = {ending: text.encode() for ending, text in TEXT_SAMPLES.items()} | {
    "xlsx": workbook(
        [["Title"], ["A note"]],
        [["Export"], [], HEADER, ["007", TITLE, ABSTRACT, "; ".join(NAMES)]],
    )
}


def read(content, name="in", report=None, originals=False, **options):
    with open_bytes(content.encode() if isinstance(content, str) else content, name) as stream:
        options = ReadOptions(**options)
        return list(read_citations(stream, name, options, report, originals=originals))


def summary_of(content, name="in"):
    read(content, name, (summaries := []).append)
    return summaries[0]


def essentials(citations):
    return [(c.pmid, c.title, c.abstract, list(c.heading_names), c.problem) for c in citations]


EXPECTED = [("007", TITLE, ABSTRACT, NAMES, None)]
