"""Plots: scores for each topic, and a tuning run's curve and weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from metaindex.errors import InputError
from metaindex.search.extra import require

if TYPE_CHECKING:
    from metaindex.search.evaluation.measures import Evaluation
    from metaindex.search.ranking.tuning import Tuning

FORMATS = (".png", ".svg", ".pdf")
MAX_WIDTH_INCHES = 40


def check_plot(path: Path) -> None:
    """Call before the work that the plot shows."""
    require("matplotlib")
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in {', '.join(FORMATS)}")


def plot_topics(evaluations: Sequence["Evaluation"], path: Path) -> None:
    measures = list(evaluations[0].scores)
    bars = len(evaluations[0].scores[measures[0]]) * (len(evaluations) + 1)
    figure = _figure(min(max(8, 3 + bars / 9), MAX_WIDTH_INCHES), 2 * len(measures))
    width = 0.8 / len(evaluations)
    for axes, measure in zip(figure.subplots(len(measures)), measures, strict=True):
        topics = list(evaluations[0].scores[measure])
        places = np.arange(len(topics))
        for number, evaluation in enumerate(evaluations):
            values = [evaluation.scores[measure][topic] for topic in topics]
            label = f"{_literal(evaluation.name)}: {evaluation.means[measure]:.4f}"
            axes.bar(places - 0.4 + (number + 0.5) * width, values, width, label=label)
        axes.set_xticks(places, list(map(_literal, topics)), fontsize=8)
        axes.set(
            ylabel=measure, xlim=(-0.7, len(topics) - 0.3), ylim=(0, max(1, axes.get_ylim()[1]))
        )
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, title="Mean")
    axes.set_xlabel("Topic")
    _save(figure, path)


def plot_tuning(tuning: "Tuning", path: Path) -> None:
    cells = {tuple(name.split("/")): weight for name, weight in tuning.weights.items()}
    parts, places = (list(dict.fromkeys(cell[side] for cell in cells)) for side in (0, 1))
    figure = _figure(12, max(4.5, 1.8 + 0.3 * len(parts)))
    figure.suptitle(f"{tuning.preset}, {tuning.task}: {tuning.method} on {tuning.topics} topics")
    curve, heat = figure.subplots(1, 2)
    curve.plot(tuning.curve, marker=".", label="Training topics")
    if tuning.cross_validated_map is not None:
        curve.axhline(tuning.cross_validated_map, color="C1", ls="--", label="Cross-validated")
    curve.set(xlabel="Step", ylabel="MAP", title="Training curve")
    curve.legend(loc="lower right", frameon=False)
    grid = np.array([[cells.get((part, place), np.nan) for place in places] for part in parts])
    figure.colorbar(heat.imshow(grid, cmap="Blues", vmin=0, aspect="auto"), label="Weight")
    heat.set_xticks(range(len(places)), places, rotation=30, ha="right")
    heat.set_yticks(range(len(parts)), parts)
    heat.set_title("Weights")
    for (part, place), weight in cells.items():
        color = "white" if weight > 0.6 * np.nanmax(grid) else "black"
        spot = places.index(place), parts.index(part)
        heat.text(*spot, f"{weight:.2f}", ha="center", va="center", color=color, fontsize=8)
    _save(figure, path)


def _literal(text: str) -> str:
    # To matplotlib, dollars enclose a formula and a leading underscore hides a label.
    return text.replace("$", r"\$").lstrip("_")


def _figure(width: float, height: float) -> Any:
    return require("matplotlib.figure").Figure(figsize=(width, height), layout="constrained")


def _save(figure: Any, path: Path) -> None:
    try:
        figure.savefig(path, dpi=110)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
