"""Writes a corpus of any size for timing, by splicing real citations. Never quote accuracy on it.

python benchmarks/large_corpus.py FOLDER CITATIONS

Each citation joins halves of two real ones, with headings from both. A few of its words are new
coinages, drawn so that the vocabulary keeps growing as MEDLINE's does.
"""

import sys
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
from common import TRAIN, read_table
from isal import igzip

CITATIONS_PER_FILE = 25_000
COINAGES, ZIPF_EXPONENT = 4, 1.1


def spliced(pmid: int, first: dict, second: dict, coinages: np.ndarray) -> str:
    opening, closing = first["abstract"].split(), second["abstract"].split()
    words = opening[: len(opening) // 2] + closing[len(closing) // 2 :]
    words += [f"q{number:x}z" for number in coinages]
    headings = "".join(
        f'<MeshHeading><DescriptorName UI="{ui}">{escape(name)}</DescriptorName></MeshHeading>'
        for source, start in ((first, pmid % 2), (second, 1 - pmid % 2))
        for ui, name in list(zip(source["heading_uis"], source["heading_names"], strict=True))[
            start::2
        ]
    )
    return (
        f'<PubmedArticle><MedlineCitation Status="MEDLINE"><PMID>{pmid}</PMID><Article>'
        f"<Journal><Title>{escape(first['journal'])}</Title></Journal>"
        f"<ArticleTitle>{escape(first['title'])}</ArticleTitle>"
        f"<Abstract><AbstractText>{escape(' '.join(words))}</AbstractText></Abstract></Article>"
        f"<MeshHeadingList>{headings}</MeshHeadingList></MedlineCitation></PubmedArticle>\n"
    )


def write_corpus(folder: Path, citations: int) -> list[Path]:
    """A smaller corpus is the first files of a larger one."""
    real, paths = read_table(TRAIN).to_pylist(), []
    folder.mkdir(parents=True, exist_ok=True)
    for start in range(0, citations, CITATIONS_PER_FILE):
        random, count = np.random.default_rng(start), min(CITATIONS_PER_FILE, citations - start)
        pairs = random.integers(len(real), size=(count, 2))
        coinages = random.zipf(ZIPF_EXPONENT, (count, COINAGES))
        records = (
            spliced(100_000_000 + start + at, real[first], real[second], coinages[at])
            for at, (first, second) in enumerate(pairs)
        )
        content = f"<PubmedArticleSet>\n{''.join(records)}</PubmedArticleSet>\n"
        paths.append(folder / f"spliced-{len(paths):04}.xml.gz")
        paths[-1].write_bytes(igzip.compress(content.encode(), 1))
    return paths


if __name__ == "__main__":
    write_corpus(Path(sys.argv[1]), int(sys.argv[2]))
