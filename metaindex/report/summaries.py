"""What `train` and `evaluate` print."""

import csv
import io
from pathlib import Path
from typing import Any

from metaindex.errors import InputError
from metaindex.formats.io.atomic import write_atomically
from metaindex.model.evaluation.paper_tables import TITLES
from metaindex.model.evaluation.summary import Evaluation
from metaindex.report.parts import PART_NAMES, part_rows, why_missing
from metaindex.report.terminal import output, print_rows

MEASURES = ("micro_precision", "micro_recall", "micro_f", "macro_f", "macro_f_paper")
COMMONEST_SHOWN = 15
HEADLINES = {
    "micro_f": "Micro-F",
    "macro_f": "Macro-F",
    "check_tags_f": "Micro-F on check tags",
    "example_f": "Example-based F",
    "hierarchical_f": "Hierarchical F",
    **{f"precision_at_{k}": f"Precision at {k}" for k in (1, 3, 5, 10)},
}
BREAKDOWNS = {
    "training_frequency": "By the heading's number of training citations",
    "branch": "By MeSH branch",
    "selected_method": "By the method selected",
    "indexing_method": "By how NLM indexed the citation",
}
LEFT_OUT = {
    "unlabelled": "with no headings",
    "trained_on": "that the model was trained on",
    "unreadable": "that could not be read",
    "repeated": "with an id seen before",
    "deleted": "deletion notices",
}


def print_training(manifest: dict[str, Any]) -> None:
    say = output().print
    held_out = f"; the newest {manifest['held_out']:,} are held out" if manifest["held_out"] else ""
    say(f"Model {manifest['id']} learned from {manifest['citations']:,} citations{held_out}.")
    say(
        f"It covers {manifest['headings']:,} headings; {manifest['headings_seen']:,} occur in them."
    )
    for name, covered in manifest["imports_cover"].items():
        say(f"The import {name} covers {covered:,} of the training citations.")
    if (loan := manifest.get("built_in")) and loan["seen"]:
        outcome = "so it was judged on the rest" if loan["competes"] else "so it was left out"
        say(f"The built-in model has seen {loan['seen']:,} of these citations, {outcome}.")
    _print_unknown(manifest["unknown_headings"], "were not learned")
    rows = [{"method": name, "headings": count} for name, count in manifest["selected"].items()]
    print_rows("Methods selected", rows)
    print_rows("The rest of the record, cross-validated", part_rows(manifest.get("complete", {})))
    if missing := why_missing(manifest):
        say(f"\n{missing}")
    if not manifest["current"]:
        say(f"\nAnother model is current. Evaluate this one with --model {manifest['id']},")
        say(f"and switch to it with: metaindex models promote {manifest['id']} -w WORKSPACE")


def print_acceptance(rows: list[dict[str, Any]]) -> None:
    """From `acceptance_in_reviews`."""
    if not rows:
        return
    suggested, accepted, added = (
        sum(r[n] for r in rows) for n in ("suggested", "accepted", "added")
    )
    output().print(
        f"Reviewers accepted {accepted:,} of {suggested:,} suggested headings, and added {added:,}."
    )
    rejected = [row for row in rows[:COMMONEST_SHOWN] if row["rejected"]]
    print_rows("Most often rejected", rejected, ("name", "suggested", "rejected", "acceptance"))


def print_evaluation(result: Evaluation, breakdowns: bool = True) -> None:
    say = output().print
    say(f"Model {result['model']}, {result['point']}, on {result['citations']:,} citations.")
    for reason, count in result["left_out"].items():
        say(f"Left out: {count:,} {LEFT_OUT[reason]}.")
    if result["flagged"]:
        say(f"Flagged as out of scope or in another language, and counted: {result['flagged']:,}.")
    fate = "count as misses" if result["unknown_are_misses"] else "are left out"
    _print_unknown(result["unknown_headings"], fate)

    values = result["selection"] | {"check_tags_f": result["check_tags"]["micro_f"]}
    rows = [
        {
            "measure": label,
            "value": values[name],
            "95% interval": "{:.4f} to {:.4f}".format(*result["intervals"][name]),
        }
        for name, label in HEADLINES.items()
    ]
    if result["calibration"]:
        rows.append({"measure": "Calibration error", "value": result["calibration"]["error"]})
    print_rows("Selection", rows)
    print_rows("The rest of the record", part_rows(result["complete"]))
    _print_comparison(result)
    for own in result["imports"]:
        _print_import(own)
    for name, title in BREAKDOWNS.items() if breakdowns else ():
        rows = result["breakdowns"][name]
        wanted = ("group", "citations", "positives", *MEASURES[:4], "default_micro_f")
        print_rows(title, rows, [column for column in wanted if rows and column in rows[0]])
    for part, rows in _each(result).items() if breakdowns else ():
        commonest = sorted(rows, key=lambda row: -row["positives"])[:COMMONEST_SHOWN]
        title = f"{PART_NAMES[part]}, commonest first"
        print_rows(title, commonest, ("name", "positives", *MEASURES[:3]))


def _each(result: Evaluation) -> dict[str, list[dict[str, Any]]]:
    return {part: own["each"] for part, own in result["complete"].items() if "each" in own}


def _print_comparison(result: Evaluation) -> None:
    methods = sorted(result["methods"], key=lambda row: -row["micro_f"])
    everywhere = max(row["headings"] for row in methods)
    rows = [{"method": "selection", **result["selection"]}]
    rows += [row for row in methods if row["headings"] == everywhere]
    title = "Each method alone; p is for its micro-F being the selection's"
    print_rows(title, rows, ("method", *MEASURES, "p_value"))
    partial = [row for row in methods if row["headings"] < everywhere]
    columns = ("method", "headings", "micro_f", "selection_micro_f", "p_value")
    print_rows("Methods fitted for only some headings, on those", partial, columns)

    by_name, selection, say = {r["method"]: r for r in methods}, result["selection"], output().print
    default, best = by_name[result["default"]], by_name[result["best_single_method"]]
    p = result["against_default"]
    say(
        f"\nAgainst the default method, {default['method']}:"
        f" micro-F {selection['micro_f'] - default['micro_f']:+.4f} (p = {p['micro_p']:.3f}),"
        f" macro-F {selection['macro_f'] - default['macro_f']:+.4f} (p = {p['macro_p']:.3f})."
    )
    say(
        f"Against the best single method, {best['method']}:"
        f" micro-F {selection['micro_f'] - best['micro_f']:+.4f} (p = {best['p_value']:.3f})."
    )


def _import_rows(own: dict[str, Any]) -> list[dict[str, Any]]:
    named = [("selection", own["selection"]), (own["name"], own["import"])]
    return [
        {"import": own["name"], "citations": own["citations"], "system": system} | measures
        for system, measures in named
    ]


def _print_import(own: dict[str, Any]) -> None:
    name, selection, imported = own["name"], own["selection"], own["import"]
    title = f"The import {name}, on the {own['citations']:,} citations that it covers"
    print_rows(title, _import_rows(own), ("system", *MEASURES[:4], "check_tags_f"))
    output().print(
        f"\nAgainst {name}, which the model {'reads' if own['is_in_model'] else 'does not read'}:"
        f" micro-F {selection['micro_f'] - imported['micro_f']:+.4f} (p = {own['micro_p']:.3f}),"
        f" macro-F {selection['macro_f'] - imported['macro_f']:+.4f} (p = {own['macro_p']:.3f})."
    )


def print_paper_tables(result: Evaluation) -> None:
    for name, rows in result["paper_tables"].items():
        print_rows(TITLES[name], rows)
        if not rows:
            output().print(f"\n{TITLES[name]}: this model has no such headings.")


def write_tables(result: Evaluation, folder: Path) -> None:
    """A CSV file for each of the paper's tables, the methods, each breakdown and each part."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made ({error.strerror})") from None
    imports = [row for own in result["imports"] for row in _import_rows(own)]
    for name, rows in (
        result["paper_tables"]
        | result["breakdowns"]
        | {"methods": result["methods"]}
        | ({"imports": imports} if imports else {})
        | _each(result)
    ).items():
        text = io.StringIO()
        if rows:
            csv.writer(text).writerows([rows[0], *(map(_cell, row.values()) for row in rows)])
        with write_atomically(folder / f"{name}.csv") as file:
            file.write(text.getvalue().encode())


def _cell(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _print_unknown(counts: dict[str, int], fate: str) -> None:
    if counts:
        examples = "; ".join(sorted(counts, key=lambda name: -counts[name])[:3])
        total = sum(counts.values())
        output().print(
            f"Headings outside the vocabulary {fate}: {total:,} uses, such as {examples}."
        )
