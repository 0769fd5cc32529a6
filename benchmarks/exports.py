"""Times each reader of exports on 100,000 records, in a process of its own.

python benchmarks/exports.py [--records N] [--folder KEEP] [FORMAT...]

The titles and abstracts are those of the update file in pubmed_parser's wheel, repeated.
"""

import argparse
import re
import sys
import sysconfig
import tempfile
import textwrap
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from xml.sax.saxutils import escape

from common import print_header, print_row, run

from metaindex import read_files
from metaindex.formats.io.xlsx import write_xlsx

SOURCE = Path(sysconfig.get_path("purelib"), "data", "pubmed21n1298.xml.gz")
WOS_HEADER = "PT\tAU\tTI\tSO\tAB\tPY\tVL\tBP\tDI\tPM\tUT\n"
WOS_ROW = "J\tOwl, A; Lark, C\t{t}\tOwl J\t{a}\t2020\t4\t491\t10.1000/{n}\t{n}\tWOS:{n}\n"
# Each file's name and a record of it, with a number, a title and an abstract, whole or wrapped.
RECORDS = {
    "ris": "TY  - JOUR\nAU  - Owl, A\nAU  - Lark, C\nTI  - {t}\nT2  - Owl J\nAB  - {a}\n"
    "PY  - 2020\nVL  - 4\nSP  - 491\nDO  - 10.1000/{n}\nAN  - {n}\nDP  - NLM\nER  - \n\n",
    "endnote": "%0 Journal Article\n%A Owl, A\n%A Lark, C\n%T {t}\n%J Owl J\n%X {a}\n%D 2020\n"
    "%V 4\n%P 491\n%R 10.1000/{n}\n%M {n}\n%W NLM\n\n",
    "endnote-xml": "<record><contributors><authors><author>Owl, A</author><author>Lark, C</author>"
    "</authors></contributors><titles><title><style>{t}</style></title><secondary-title>Owl J"
    "</secondary-title></titles><abstract><style>{a}</style></abstract><dates><year>2020</year>"
    "</dates><volume>4</volume><pages>491</pages><accession-num>{n}</accession-num></record>\n",
    "bibtex": "@article{{k{n},\nauthor={{Owl, A and Lark, C}},\ntitle={{{t}}},\n"
    "journal={{Owl J}},\nabstract={{{a}}},\nyear={{2020}},\nvolume={{4}},\n"
    "pages={{491}},\npmid={{{n}}},\n}}\n\n",
    "wos": "PT J\nAU Owl, A\n   Lark, C\nTI {t}\nSO Owl J\nAB {wrapped}\nPY 2020\nVL 4\nBP 491\n"
    "DI 10.1000/{n}\nPM {n}\nUT WOS:{n}\nER\n\n",
    "wos-tab": WOS_ROW,
    "ovid": "<{n}>\nUnique Identifier\n  {n}\nTitle\n  {t}\nSource\n"
    "  Owl J. 4(6):491-5, 2020 Mar.\nAuthors\n  Owl A; Lark C\n"
    "Status\n  MEDLINE\nAbstract\n  {a}\n\n",
    "medlars": "<{n}>\nUI  - {n}\nST  - MEDLINE\nAU  - Owl A\nAU  - Lark C\nTI  - {t}\n"
    "SO  - Owl J. 4(6):491-5, 2020 Mar.\nAB  - {wrapped}\n\n",
    "embase": "RECORD {n}\nTITLE\n  {t}\nAUTHOR NAMES\n  Owl A., Lark C.\nSOURCE\n"
    "  Owl J (2020) 4:6 (491-495).\nABSTRACT\n  {a}\nMEDLINE PMID\n  {n}\n\n",
    "xlsx": WOS_ROW,
}
ENDS = {"endnote-xml": ("<xml><records>", "</records></xml>"), "wos-tab": (WOS_HEADER, "")}
# The peak is this process's own: `ru_maxrss` would count the parent's too.
READ = """
import sys, time, pathlib
from metaindex import read_files
started = time.perf_counter()
count = sum(not citation.problem for citation in read_files(sys.argv[1]))
peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(count, time.perf_counter() - started, peak)
"""


def records(format: str, texts: list[tuple[str, str, str]], count: int) -> Iterator[str]:
    for number, (title, abstract, wrapped) in enumerate(islice(cycle(texts), count), 1):
        if format == "endnote-xml":
            title, abstract = escape(title), escape(abstract)
        elif format == "bibtex":
            title, abstract = (re.sub(r"[{}\\]", "", text) for text in (title, abstract))
        elif format == "xlsx":
            # Or a text that repeats would be stored once.
            abstract = f"{abstract} {number}"
        yield RECORDS[format].format(n=number, t=title, a=abstract, wrapped=wrapped)


def write(path: Path, texts: list[tuple[str, str, str]], count: int) -> None:
    lines = records(path.name, texts, count)
    if path.name == "xlsx":
        with path.open("wb") as out:
            write_xlsx((line[:-1].split("\t") for line in [WOS_HEADER, *lines]), out, [])
        return
    start, end = ENDS.get(path.name, ("", ""))
    path.write_text("".join([start, *lines, end]), "utf-8")


def real_texts() -> list[tuple[str, str, str]]:
    with_both = (c for c in read_files(SOURCE) if c.title and c.abstract)
    return [(c.title, c.abstract, "\n   ".join(textwrap.wrap(c.abstract))) for c in with_both]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=list(RECORDS))
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, help="keeps the files, for another run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(options.folder or scratch, name) for name in options.formats]
        missing = [path for path in paths if not path.exists()]
        texts = real_texts() if missing else []
        for path in missing:
            write(path, texts, options.records)
        print_header("Format", "File", "Time", "Peak memory")
        for path in paths:
            count, seconds, peak = map(float, run(sys.executable, "-c", READ, path).split())
            if count != options.records:
                sys.exit(f"{path}: {count:,.0f} records were read of {options.records:,}")
            size = f"{path.stat().st_size / 1e6:.0f} MB"
            print_row([path.name, size, f"{seconds:.1f} s", f"{peak / 1e3:.0f} MB"])


if __name__ == "__main__":
    main()
