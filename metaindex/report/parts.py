"""What the terminal and the report say of subheadings, major topics, types and concepts."""

from collections.abc import Mapping
from typing import Any

from metaindex.mesh.complete import CONCEPTS, MAJOR_TOPICS, PARTS, SUBHEADINGS, TYPES
from metaindex.methods.ranker.operating_points import RANKER
from metaindex.model.built_in.offer import LEAST_FOR_OWN_PARTS
from metaindex.model.indexer import Indexer

PART_NAMES = {
    SUBHEADINGS: "Subheadings",
    MAJOR_TOPICS: "Major topics",
    TYPES: "Publication types",
    CONCEPTS: "Supplementary concepts",
}
BESIDE = {
    "twelve_common": "The twelve common types",
    "every_dictionary_match": "Concepts, if every match were assigned",
}
SHOWN = ("micro_precision", "micro_recall", "micro_f")


def part_rows(parts: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    """From a manifest's `complete`, or an evaluation's."""
    rows = []
    for part, own in parts.items():
        named = {PART_NAMES[part]: own} | {BESIDE[key]: own[key] for key in BESIDE if key in own}
        for name, measures in named.items():
            row = {"part": name, "citations": own["citations"]} | {m: measures[m] for m in SHOWN}
            if "interval" in measures:
                row["95% interval"] = "{:.4f} to {:.4f}".format(*measures["interval"])
                row["calibration_error"] = measures["calibration"]["error"]
            rows.append(row)
    return rows


def why_missing(manifest: Mapping[str, Any]) -> str:
    """Names the parts that a training was to learn and could not."""
    settings = manifest["settings"]
    if manifest.get("built_in", {}).get("completes"):
        return (
            "Subheadings, major topics, types and concepts come from the built-in model, until"
            f" {LEAST_FOR_OWN_PARTS:,} training citations have them."
        )
    missing = [part for part in PARTS if part not in manifest.get("complete", ())]
    if not (missing and settings.get("complete") and settings["default"] == RANKER):
        return ""
    names = ", ".join(PART_NAMES[part].lower() for part in missing)
    if manifest.get("listed"):
        return f"Not learned, as the model is of chosen headings: {names}."
    need = " Concepts also need NLM's suppYYYY.xml: ingest it with --mesh." * (CONCEPTS in missing)
    return f"Not learned, as too few training citations have them: {names}.{need}"


def choices(indexer: Indexer) -> dict[str, list[dict[str, Any]]]:
    """The mapping's rows for the subheadings and types seen in training, commonest first."""
    if not indexer.completer:
        return {}
    rows = indexer.completer.mapping.sort_by([("positives", "descending")]).to_pylist()
    return {
        PART_NAMES[part]: [row for row in rows if row["part"] == part and row["positives"]]
        for part in (SUBHEADINGS, TYPES)
        if part in indexer.completer.parts
    }


def audited_parts(counts: Mapping[str, int]) -> dict[str, float]:
    """Micro-F of each part that an audit could judge."""
    found = {}
    for part in PARTS:
        tp, fp, fn = (counts.get(f"audit_{part}_{name}", 0) for name in ("tp", "fp", "fn"))
        if tp + fp + fn:
            found[part] = 2 * tp / (2 * tp + fp + fn)
    return found
