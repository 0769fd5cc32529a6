"""Prints rows of figures as terminal tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

# Wide enough that no figure is cut short when the output goes to a file.
PIPED_WIDTH = 160
HEADERS = {
    "micro_precision": "Micro P",
    "micro_recall": "Micro R",
    "micro_f": "Micro F",
    "macro_precision": "Macro P",
    "macro_recall": "Macro R",
    "macro_f": "Macro F",
    "macro_f_paper": "Macro F (paper)",
    "check_tags_f": "Check tags' F",
    "p_value": "p",
    "tp": "TP",
    "fp": "FP",
    "ui": "UI",
    "default_micro_f": "Default's F",
    "selection_micro_f": "Selection's F",
}


def output() -> Console:
    """Standard output, where the user's text is never read as markup."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    return console


def print_rows(
    title: str, rows: Sequence[Mapping[str, Any]], columns: Sequence[str] | None = None
) -> None:
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in (columns := columns or list(rows[0])):
        is_text = isinstance(rows[0].get(column), str)
        header = HEADERS.get(column, column.replace("_", " ").capitalize())
        table.add_column(header, justify="left" if is_text else "right", overflow="fold")
    for row in rows:
        table.add_row(*(shown(row.get(column)) for column in columns))
    console = output()
    console.print(f"\n{title}", style="bold")
    console.print(table)


def shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)
