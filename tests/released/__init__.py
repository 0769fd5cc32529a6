"""What commit 558d385 stored, in format 1, and what it printed. `make.py` makes the archive.

| In the archive | Holds |
|---|---|
| `inputs/desc2024.xml`, `inputs/baseline/` | MeSH; PMIDs 101-260, indexed, and 1001-1010, not yet |
| `inputs/own/` | Loaded together: a CSV with the ids 9001 and 9002, and one with no ids |
| `inputs/updates/` | A night each. Both add, revise and index. The first has version 2 of 103 |
| | and a rejected record, and the second deletes PMID 107 |
| `inputs/later/` | An update file that is not loaded. It deletes 108, and version 2 of 103 |
| `inputs/search/`, `inputs/unseen.xml` | What was indexed for search, and given to `suggest` |
| `workspace/` | All that loaded, a default model, three scorings and an embedded search index |
| `default.metaindex`, `paper.metaindex` | The workspace's model, and one of the paper profile |
| `outputs/` | `suggest-PROFILE.jsonl`, `search.json`, and the rows of three tables as JSON |
"""

import tarfile
from pathlib import Path

# The query whose result is `outputs/search.json`.
PATIENT = ["--disease=melanoma", "--gene=BRAF (V600E)", "--age=64", "--sex=male"]


def unpack(folder):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder
