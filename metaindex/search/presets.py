"""Named ways to search: the default, and the paper's seven runs."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from metaindex.errors import InputError
from metaindex.formats.search.documents import ABSTRACTS, TRIALS
from metaindex.search.query import default, paper
from metaindex.search.query.expansion import Expansion
from metaindex.search.query.plan import Plan

DEFAULT = "default"
SHIPPED = Path(__file__).with_name("weights")


@dataclass(frozen=True)
class Preset:
    name: str
    task: str
    plan: Callable[[Expansion], Plan]
    # Otherwise each clause has a weight of 1.
    is_tuned: bool = False
    weights_file: Path | None = None

    @cached_property
    def _stored(self) -> dict[str, float] | None:
        if self.weights_file is None and not self.is_tuned:
            return None
        return _read_weights(self.weights_file or SHIPPED / f"{self.task}-{self.name}.json", self)

    def weights(self, plan: Plan) -> dict[str, float]:
        """A clause that the file leaves out is not used."""
        if self._stored is None:
            return dict.fromkeys(plan.clauses, 1.0)
        if odd := sorted(self._stored.keys() - plan.clauses.keys()):
            raise InputError(f"{self.weights_file}: there is no clause {odd[0]!r}")
        return dict.fromkeys(plan.clauses, 0.0) | self._stored


PRESETS = (
    Preset(DEFAULT, ABSTRACTS, default.abstracts, is_tuned=True),
    Preset("medsimp", ABSTRACTS, paper.abstracts),
    Preset("medcreat", ABSTRACTS, partial(paper.abstracts, extra="concepts")),
    Preset("medcomp", ABSTRACTS, partial(paper.abstracts, synonyms=True), is_tuned=True),
    Preset("pubtator", ABSTRACTS, partial(paper.abstracts, extra="pubtator")),
    Preset(DEFAULT, TRIALS, default.trials, is_tuned=True),
    Preset("mayoctsimp", TRIALS, paper.trials),
    Preset("mayoctscreat", TRIALS, partial(paper.trials, extra="concepts")),
    Preset("mayoctcomp", TRIALS, paper.trials, is_tuned=True),
)


def find_presets(name: str, task: str | None, weights_file: Path | None = None) -> list[Preset]:
    """The preset of that name for one task, or for each task that it serves."""
    offered = [preset for preset in PRESETS if task in (None, preset.task)]
    found = [preset for preset in offered if preset.name == name.lower()]
    if not found:
        names = ", ".join(dict.fromkeys(preset.name for preset in offered))
        raise InputError(f"there is no preset {name!r} for {task or 'search'}; choose from {names}")
    if weights_file is None:
        return found
    if len(found) > 1:
        raise InputError(f"{weights_file}: weights are for one task; name it with --task")
    return [Preset(found[0].name, found[0].task, found[0].plan, weights_file=weights_file)]


def write_weights(path: Path, preset: Preset, weights: dict[str, float]) -> None:
    stored = {"preset": preset.name, "task": preset.task, "weights": weights}
    try:
        path.write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _read_weights(path: Path, preset: Preset) -> dict[str, float]:
    try:
        stored = json.loads(path.read_bytes())
        made_for = stored["preset"], stored["task"]
        weights = {name: float(weight) for name, weight in stored["weights"].items()}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path}: not a file of weights from `search tune`") from None
    if made_for != (preset.name, preset.task):
        raise InputError(
            f"{path}: these weights are for --preset {made_for[0]} --task {made_for[1]}"
        )
    for name, weight in weights.items():
        if not math.isfinite(weight) or not 0 <= weight <= 1e6:
            raise InputError(f"{path}: the weight of {name!r} is not between 0 and a million")
    return weights
