"""The paper's Tables 1 to 4, for any model. Its default method stands where MTI stood."""

from typing import Any

import numpy as np

from metaindex.arrays import Array
from metaindex.mesh.check_tags import HUMANS
from metaindex.model.indexer import Indexer
from metaindex.selection.resampling import Counts

MICRO = ("micro_precision", "micro_recall", "micro_f")
OVERALL = (*MICRO, "macro_precision", "macro_recall", "macro_f_paper")
COUNTS = ("positives", "tp", "fp")
TITLES = {
    "table1": "Table 1. Each method's mean over the folds, on Humans",
    "table2": "Table 2. Headings that left the default method, by the method selected",
    "table3": "Table 3. Each check tag",
    "table4": "Table 4. The check tags together",
}

Rows = list[dict[str, Any]]


def paper_tables(
    indexer: Indexer, selection: Counts, default: Counts, tags: Array
) -> dict[str, Rows]:
    def pair(method: str, headings: Array, names: tuple[str, ...], /, **fixed: Any) -> Rows:
        systems = {method: selection, indexer.default: default}
        rows = [(name, counts.columns(headings).measures()) for name, counts in systems.items()]
        return [fixed | {"method": name} | {m: row[m] for m in names} for name, row in rows]

    switched = {name: own for name, own in indexer.mapped.items() if name != indexer.default}
    groups = dict(sorted(switched.items(), key=lambda item: -len(item[1])))
    if groups:
        groups["selection"] = np.concatenate(list(groups.values()))
    tags = np.intersect1d(tags, indexer.headings)
    names, uis = indexer.vocabulary.names, indexer.vocabulary.uis
    chosen = {tag: indexer.method_names[indexer.chosen[tag]] for tag in tags}
    return {
        "table1": _humans(indexer),
        "table2": [
            row
            for name, headings in groups.items()
            for row in pair(name, headings, COUNTS + OVERALL, selected=name, headings=len(headings))
        ],
        "table3": [
            row
            for tag in sorted(tags, key=lambda tag: names[tag])
            for row in pair(
                chosen[tag], np.array([tag]), COUNTS + MICRO, heading=names[tag], ui=uis[tag]
            )
        ],
        "table4": pair("selection", tags, OVERALL) if len(tags) else [],
    }


def _humans(indexer: Indexer) -> Rows:
    rows = np.flatnonzero(indexer.headings == indexer.vocabulary.numbers.get(HUMANS, -1))
    means = indexer.mapping["mean_scores"][rows[0]].as_py() if len(rows) else []
    measure = indexer.manifest["settings"]["measure"]
    return [{"method": name, f"mean_{measure}": mean} for name, mean in means]
