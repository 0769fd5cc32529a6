"""The report's figures: measured on unseen citations where there are any, else cross-validated."""

from collections import Counter
from typing import Any

import numpy as np

from metaindex.arrays import Array
from metaindex.mesh.check_tags import CHECK_TAGS
from metaindex.mesh.tree import BRANCHES
from metaindex.model.evaluation.summary import FREQUENCY_BANDS, Evaluation
from metaindex.model.indexer import ADJUSTMENT, Indexer
from metaindex.report.folds import Folds, fold_range, pooled_measures
from metaindex.report.summaries import HEADLINES

Row = dict[str, Any]


class Figures:
    def __init__(self, indexer: Indexer, folds: Folds, evaluation: Evaluation | None) -> None:
        self.indexer, self.folds, self.evaluation = indexer, folds, evaluation
        self.chosen = indexer.chosen[indexer.headings]
        self.selection = folds.of(self.chosen)
        self.default = folds.of(indexer.method_names.index(indexer.default))
        self.with_default = int((self.chosen == indexer.method_names.index(indexer.default)).sum())
        self.tags = np.flatnonzero([ui in CHECK_TAGS for ui in indexer.mapping["ui"].to_pylist()])
        places = indexer.vocabulary.descriptors["tree_numbers"].take(indexer.headings).to_pylist()
        # For each row of the mapping, the letters of its MeSH branches.
        self.branches = ["".join(sorted({place[0] for place in own})) for own in places]
        # The methods that have any heading, the one with most first.
        self.winners = [number for number, _ in Counter(self.chosen.tolist()).most_common()]

    def overall(self) -> Row:
        return self.evaluation["selection"] if self.evaluation else pooled_measures(self.selection)

    def headlines(self) -> list[Row]:
        values, ranges = self.overall(), dict[str, list[float]]()
        if self.evaluation:
            tags, ranges = self.evaluation["check_tags"], self.evaluation["intervals"]
        else:
            tags = pooled_measures(self.selection[:, self.tags])
            ranges["micro_f"] = fold_range("f1", self.selection)
            ranges["check_tags_f"] = fold_range("f1", self.selection[:, self.tags])
        values = values | ({"check_tags_f": tags["micro_f"]} if tags["positives"] else {})
        return [
            {"label": label, "value": values[name], "range": ranges.get(name)}
            for name, label in HEADLINES.items()
            if name in values
        ]

    def by_frequency(self) -> list[Row]:
        positives = np.asarray(self.indexer.mapping["positives"])
        bands = np.digitize(positives, list(FREQUENCY_BANDS.values())) - 1
        groups = {name: bands == at for at, name in enumerate(FREQUENCY_BANDS)}
        return self._wins("training_frequency", groups)

    def by_branch(self) -> list[Row]:
        groups = {
            f"{letter} {name}": np.array([letter in own for own in self.branches])
            for letter, name in BRANCHES.items()
        }
        return self._wins("branch", groups)

    def _wins(self, breakdown: str, groups: dict[str, Array]) -> list[Row]:
        """How many headings of each group each method has, and the group's measures."""
        if self.evaluation:
            measures = {row["group"]: row for row in self.evaluation["breakdowns"][breakdown]}
        else:
            measures = {name: self._cross_validated(rows) for name, rows in groups.items()}
        return [
            {
                "group": name,
                "headings": int(rows.sum()),
                "wins": [int((self.chosen[rows] == number).sum()) for number in self.winners],
                "measures": measures[name] if measures.get(name, {}).get("positives") else None,
            }
            for name, rows in groups.items()
            if rows.any()
        ]

    def check_tags(self) -> list[Row]:
        if self.evaluation:
            # Table 3 has two rows for a tag that left the default method, and else one.
            pairs: dict[str, list[Row]] = {}
            for row in self.evaluation["paper_tables"]["table3"]:
                pairs.setdefault(row["ui"], []).append(row)
            rows = [own[0] | {"default_micro_f": own[-1]["micro_f"]} for own in pairs.values()]
        else:
            named = self.indexer.mapping.take(self.tags).to_pylist()
            rows = [
                self._cross_validated(np.array([at]))
                | {"heading": tag["name"], "method": tag["method"]}
                for at, tag in zip(self.tags, named, strict=True)
            ]
        return sorted((row for row in rows if row["positives"]), key=lambda row: -row["positives"])

    def _cross_validated(self, rows: Array) -> Row:
        own = pooled_measures(self.selection[:, rows])
        own["positives"] //= self.folds.repeats
        return own | {"default_micro_f": pooled_measures(self.default[:, rows])["micro_f"]}

    def headings(self) -> dict[str, Any]:
        """The columns of the searchable table."""
        mapping, names = self.indexer.mapping, self.indexer.method_names

        def rounded(column: str, pattern: str) -> list[float | None]:
            return [v and float(format(v, pattern)) for v in mapping[column].to_pylist()]

        notes = mapping[ADJUSTMENT].to_pylist() if ADJUSTMENT in mapping.column_names else []
        return {
            **{name: mapping[name].to_pylist() for name in ("ui", "name", "positives")},
            **{name: rounded(name, ".3f") for name in ("precision", "recall")},
            "p": rounded("p_value", ".2g"),
            "method": self.chosen.tolist(),
            "challenger": [names.index(n) if n else -1 for n in mapping["challenger"].to_pylist()],
            "branches": self.branches,
            "notes": {row: note for row, note in enumerate(notes) if note},
            "methods": names,
            "default": names.index(self.indexer.default),
            "measure": self.folds.measure.capitalize(),
            **self.folds.packed(),
        }
