"""Lays out the report's charts. The template draws them as SVG, so they need no script."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from metaindex.model.evaluation.summary import Evaluation

LEFT, RIGHT, TOP, BOTTOM = 50, 16, 12, 42
FIFTHS = [(at / 5, f"{at / 5:.1f}") for at in range(6)]
LETTER_WIDTH, LETTER_HEIGHT = 6.2, 11
MILLION = 1e6

Row = dict[str, Any]
Ticks = list[tuple[float, str]]


class Dot(NamedTuple):
    x: float
    y: float
    hint: str
    label: str = ""
    style: str = "plain"


@dataclass
class Chart:
    """Both axes run from 0 to 1."""

    title: str
    x_label: str = ""
    y_label: str = ""
    x_ticks: Ticks = field(default_factory=FIFTHS.copy)
    y_ticks: Ticks = field(default_factory=FIFTHS.copy)
    line: Sequence[tuple[float, float]] = ()
    dots: Sequence[Dot] = ()
    diagonal: bool = False
    width: int = 520
    height: int = 340

    def x(self, value: float) -> float:
        return round(LEFT + value * (self.width - LEFT - RIGHT), 1)

    def y(self, value: float) -> float:
        return round(TOP + (1 - value) * (self.height - TOP - BOTTOM), 1)

    def labels(self) -> list[tuple[float, float, str]]:
        """Each label's left end and baseline. One with no room beside its dot is left out."""
        centres = [(self.x(dot.x), self.y(dot.y)) for dot in self.dots]
        taken = [(x - 5, y - 5, x + 5, y + 5) for x, y in centres]
        placed = []
        for dot, (x, y) in reversed(list(zip(self.dots, centres, strict=True))):
            width = LETTER_WIDTH * len(dot.label)
            right, left = x + 7, x - 7 - width
            places = [(right, y - 6), (left, y + 15), (left, y - 6), (right, y + 15)]
            for start, base in places if dot.label else ():
                box = (start, base - LETTER_HEIGHT, start + width, base)
                fits = LEFT <= start <= self.width - width and base > LETTER_HEIGHT
                if fits and not any(_overlap(box, other) for other in taken):
                    taken.append(box)
                    placed.append((round(start, 1), round(base, 1), dot.label))
                    break
        return placed


def _overlap(a: Sequence[float], b: Sequence[float]) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def precision_recall(evaluation: Evaluation | None, overall: Row, bands: list[Row]) -> Chart:
    """With no evaluation there is no curve, and the dots are the frequency bands."""

    def dot(name: str, row: Row, style: str = "plain") -> Dot:
        recall, precision = row["micro_recall"], row["micro_precision"]
        hint = f"{name}: precision {precision:.3f}, recall {recall:.3f}"
        return Dot(recall, precision, hint, name, style)

    line = []
    if evaluation:
        line = [(point["recall"], point["precision"]) for point in evaluation["curve"]]
        others = [row for row in complete_methods(evaluation) if row["p_value"] < 1]
        dots = [dot(row["method"], row) for row in reversed(others)]
    else:
        measured = [band for band in bands if band["measures"]]
        dots = [dot(band["group"], band["measures"]) for band in measured]
    dots.append(dot("selection", overall, "main"))
    return Chart("Precision against recall", "Recall", "Precision", line=line, dots=dots)


def complete_methods(evaluation: Evaluation) -> list[Row]:
    """The methods that were fitted for every heading, best first."""
    most = max(row["headings"] for row in evaluation["methods"])
    rows = (row for row in evaluation["methods"] if row["headings"] == most)
    return sorted(rows, key=lambda row: -row["micro_f"])


def calibration(bins: list[Row]) -> Chart:
    hint = "{pairs:,} candidates scored about {predicted:.2f}; {observed:.0%} were right"
    dots = [Dot(b["predicted"], b["observed"], hint.format(**b), style="small") for b in bins]
    line = [(dot.x, dot.y) for dot in dots]
    return Chart(
        "Calibration", "Score", "Share that was right", line=line, dots=dots, diagonal=True
    )


def drift_rows(runs: list[Row]) -> list[Row]:
    """The measures of each scoring run that had work to do, oldest first."""
    rows = []
    for run in sorted(runs, key=lambda run: run["started"]):
        counts = dict(run["counts"] or ())
        if (
            run["job"] != "score"
            or run["error"]
            or not (counts.get("scored") or counts.get("audited"))
        ):
            continue
        scored, right = counts.get("scored", 0), 2 * counts.get("audit_tp", 0)
        judged = right + counts.get("audit_fp", 0) + counts.get("audit_fn", 0)
        shares = {
            "headings": (counts.get("headings"), scored),
            "mean_score": (counts.get("mean_score_ppm"), scored and MILLION),
            "shift": (counts.get("heading_shift_ppm"), scored and MILLION),
            "without_abstract": (counts.get("without_abstract"), scored),
            "audit_f": (right, judged),
        }
        rows.append(
            {"started": run["started"], "model": run["model"], "scored": scored}
            | {"audited": counts.get("audited", 0), "everything": bool(counts.get("everything"))}
            | {name: a / b if b and a is not None else None for name, (a, b) in shares.items()}
        )
    return rows


def drift(rows: list[Row]) -> list[Chart]:
    """A chart for each measure that at least two runs have."""
    titles = {
        "headings": "Headings a citation",
        "mean_score": "Mean score",
        "shift": "Shift from the training mix",
        "audit_f": "Micro-F against indexing that came later",
    }
    series = {
        title: [(row["started"], row[name]) for row in rows if row[name] is not None]
        for name, title in titles.items()
    }
    return [_over_runs(title, points) for title, points in series.items() if len(points) > 1]


def _over_runs(title: str, points: list[tuple[datetime, float]]) -> Chart:
    top = 1.2 * max(value for _, value in points) or 1
    dots = [
        Dot(at / (len(points) - 1), value / top, f"{when:%Y-%m-%d %H:%M}: {value:.3f}", "", "small")
        for at, (when, value) in enumerate(points)
    ]
    return Chart(
        title,
        x_ticks=[(0.07, f"{points[0][0]:%Y-%m-%d}"), (0.93, f"{points[-1][0]:%Y-%m-%d}")],
        y_ticks=[(share, f"{share * top:.2f}") for share in (0, 0.5, 1)],
        line=[(dot.x, dot.y) for dot in dots],
        dots=dots,
        height=170,
    )
