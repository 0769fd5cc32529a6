"""The steps of a training run. A `Runner` decides where they execute."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from metaindex.arrays import Array, Arrays
from metaindex.errors import InputError
from metaindex.formats.io.bundle import table_bytes, table_from
from metaindex.mesh.complete import PARTS
from metaindex.methods.base import Method
from metaindex.methods.complete.learning import complete_tasks
from metaindex.methods.corpus import Store
from metaindex.methods.imported import import_group
from metaindex.methods.plan import Plan, Task
from metaindex.methods.ranker.informed import Informed
from metaindex.methods.ranker.operating_points import RANKER
from metaindex.methods.ranker.revision import Revision
from metaindex.methods.registry import BOOSTED, build_methods, with_inputs
from metaindex.model import training_steps as steps
from metaindex.model.built_in import METHOD, offer
from metaindex.model.built_in.method import GROUP, BuiltIn
from metaindex.model.file import COMPLETE, FEATURIZER, MAPPING, model_group
from metaindex.model.indexer import Indexer
from metaindex.selection.complete import choose_for_parts, count_part, split_totals
from metaindex.selection.counting import Contest, count_rows, race
from metaindex.selection.mapping import LEAST_TESTABLE, choose_methods
from metaindex.selection.settings import Settings
from metaindex.text.analyzer import Analyzer

LEAST_CITATIONS = 20
CITATIONS_PER_ANALYSIS = 10_000
# A method enters the race for a heading only if one fold holds enough positives to judge it by.
RACE_POSITIVES_PER_FOLD = LEAST_TESTABLE


class Job(NamedTuple):
    group: str
    run: Callable[[Store], Arrays]
    cost: float = 1.0


class Runner(Protocol):
    citations: int
    partitions: int

    def put(self, group: str, arrays: Arrays) -> None:
        """Sends arrays from the driver to the executors."""

    def run(self, title: str, jobs: Sequence[Job]) -> None:
        """Runs jobs, and gives their results to later ones."""

    def fetch(self, group: str) -> list[Arrays]:
        """Brings a group's results, which must be small, to the driver."""

    def aggregate(
        self, jobs: Sequence[Callable[[Store], pa.Table]], settings: Settings
    ) -> pa.Table:
        """Runs jobs that give fold counts, and sums those into `selection.mapping.TOTALS`."""


class Trained(NamedTuple):
    """The fitted arrays stay with the runner, in the groups that `model_group` names."""

    manifest: dict[str, Any]
    mapping: pa.Table


def train_model(
    runner: Runner,
    settings: Settings,
    analyzer: Analyzer,
    listed: Array | None = None,
    imports: Mapping[str, Arrays] | None = None,
    pinned: Mapping[str, Array] | None = None,
    automatic: int = 0,
    built_in: Indexer | None = None,
) -> Trained:
    """`listed` restricts the model to some headings. `imports` holds imported methods' models.

    A method is fitted for the headings `pinned` to it even where racing has dropped it.
    The runner's first `automatic` citations were indexed by machine, and teach only new headings.
    The `built_in` model is one more method, unless it has seen nearly all of the citations.
    """
    if (citations := runner.citations - automatic) < LEAST_CITATIONS:
        raise InputError(f"training needs {LEAST_CITATIONS} citations; there are {citations}")
    imports, vocabulary = imports or {}, analyzer.vocabulary
    headings = np.arange(len(vocabulary)) if listed is None else listed
    seen = built_in.trained_on if built_in else np.empty(0, np.uint64)
    facts = _build_features(runner, settings, analyzer, imports, automatic, seen)
    positives = facts["positives"]
    if not positives[headings].any():
        raise InputError("no training citation has any of the headings to be learned")
    if settings.default in imports and facts[f"covered.{settings.default}"][0] < LEAST_CITATIONS:
        raise InputError(
            f"the import {settings.default} covers too few training citations to be the default"
        )

    boosted = _boosted_headings(settings, positives, headings, listed is not None)
    recipes = settings.recipes(len(boosted) > 0, list(imports))
    # The second stage reads the ranker's view of all headings.
    completes = settings.complete and settings.default == RANKER and listed is None
    loan = offer.terms(built_in, facts, runner.citations, completes)
    if built_in and loan["competes"]:
        runner.put(GROUP, offer.method_arrays(vocabulary, built_in))
        recipes += offer.RECIPES
    methods = build_methods(recipes, BuiltIn())
    limited = {name: boosted for name in BOOSTED if len(boosted) and name not in settings.methods}
    plan = Plan(
        runner.citations, positives, headings, tuple(range(settings.fold_count)), settings.folds,
        runner.partitions, settings.window,
    )  # fmt: skip
    scopes = with_inputs(methods, dict.fromkeys(methods, headings), len(vocabulary))
    scopes = {name: methods[name].scope(vocabulary, own) for name, own in scopes.items()} | limited
    learns_parts = completes and not loan.get("completes")
    parts = [part for part in PARTS if learns_parts and facts[part][1] >= LEAST_CITATIONS]
    contest = Contest(methods, settings.default, scopes, scopes)
    contest = _cross_validate(runner, settings, contest, plan, complete_tasks(plan, parts))

    blocks = _counting_blocks(plan, plan.partitions)
    counting = [partial(count_rows, contest, block) for block in blocks]
    counting += [partial(count_part, part) for part in parts]
    totals = runner.aggregate([steps.on_corpus(count, settings) for count in counting], settings)
    totals, totals_of_parts = split_totals(totals)
    pooled = [name for name, method in methods.items() if method.is_pooled]
    mapping = choose_methods(
        totals, contest.finalists, vocabulary, headings, positives, settings, pooled
    )

    runner.put(model_group(MAPPING), {"table": table_bytes(mapping), "headings": headings})
    jobs = [Job(model_group(FEATURIZER), steps.on_corpus(steps.save_featurizer, settings), 0.1)]
    if loan.get("completes"):
        # It must then be stored, even if no heading uses it.
        pinned = {**(pinned or {}), METHOD: headings}
    for name, own in _worth_fitting(contest, mapping, plan, pinned or {}, settings).items():
        jobs += _refit_jobs(methods[name], dataclasses.replace(plan, headings=own), settings)
    learned: dict[str, dict[str, Any]] = {}
    if parts:
        chosen, learned = choose_for_parts(totals_of_parts, parts, analyzer.complete, settings)
        learned = {part: {"citations": int(facts[part][0])} | own for part, own in learned.items()}
        refit = partial(steps.refit_complete, parts, table_bytes(chosen))
        jobs.append(Job(model_group(COMPLETE), steps.on_corpus(refit, settings)))
    runner.run("Fitting the final models", jobs)
    manifest = {
        "settings": settings.model_dump(),
        "methods": recipes,
        "citations": citations,
        "automatic_citations": automatic,
        "headings": len(headings),
        "headings_seen": int((positives[headings] > 0).sum()),
        "unknown_headings": dict(
            zip(*table_from(facts["unknown"]).to_pydict().values(), strict=True)
        ),
        "imports_cover": {name: int(facts[f"covered.{name}"][0]) for name in imports},
        "selected": dict(Counter(mapping["method"].to_pylist()).most_common()),
        "complete": learned,
        "built_in": loan,
    }
    return Trained(manifest, mapping)


def _build_features(
    runner: Runner, settings: Settings, analyzer: Analyzer, imports: Mapping[str, Arrays],
    automatic: int, seen: Array,
) -> Arrays:  # fmt: skip
    runner.put("analyzer", analyzer.arrays)
    for name, arrays in imports.items():
        runner.put(import_group(name), arrays)
    rounds = -(-runner.citations // (CITATIONS_PER_ANALYSIS * runner.partitions))
    count = rounds * runner.partitions
    jobs = [Job("analyses", partial(steps.analyze, (at, count), automatic)) for at in range(count)]
    runner.run("Building features", jobs)
    survey = steps.on_corpus(partial(steps.survey, list(imports), seen), settings)
    runner.run("Counting headings", [Job("survey", survey)])
    return runner.fetch("survey")[0]


def _boosted_headings(
    settings: Settings, positives: Array, headings: Array, is_listed: bool
) -> Array:
    if settings.boost_min_positives:
        return headings[positives[headings] >= settings.boost_min_positives]
    return headings if is_listed else headings[:0]


def _cross_validate(
    runner: Runner, settings: Settings, contest: Contest, plan: Plan, second_stage: list[Task]
) -> Contest:
    """With racing, a method that fits each fold apart must first beat the default in one fold."""
    methods, everything = contest.methods, np.arange(len(plan.positives))
    informed = {name: m for name, m in methods.items() if isinstance(m, Informed)}
    methods = {name: method for name, method in methods.items() if name not in informed}
    relied_on = {contest.default, *(name for m in methods.values() for name in m.inputs)}
    racers = [
        name
        for name, method in methods.items()
        if settings.racing and type(method).tasks is Method.tasks and name not in relied_on
        if method.by_heading or not method.is_evidence
    ]
    common = np.flatnonzero(plan.positives >= RACE_POSITIVES_PER_FOLD * settings.folds)
    entrants = dict(contest.entrants)
    entrants |= {name: np.intersect1d(entrants[name], common) for name in racers}

    def tasks(name: str, headings: Array, folds: tuple[int, ...]) -> list[Task]:
        is_whole = not methods[name].by_heading and not isinstance(methods[name], Revision)
        tried = everything if is_whole and len(headings) else headings
        return methods[name].tasks(dataclasses.replace(plan, headings=tried, folds=folds))

    opening = [
        task
        for name in methods
        for task in tasks(name, entrants[name], plan.folds[:1] if name in racers else plan.folds)
    ]
    _run_waves(runner, settings, "Cross-validating", opening + second_stage)
    finalists = dict(entrants)
    raced = np.unique(np.concatenate([np.empty(0, int), *(entrants[name] for name in racers)]))
    if len(raced):
        heat = Contest(methods, contest.default, entrants, entrants)
        blocks = _counting_blocks(dataclasses.replace(plan, headings=raced), 1)
        judges = [partial(race, heat, racers, settings.measure, block) for block in blocks]
        jobs = [Job("race", steps.on_corpus(judge, settings)) for judge in judges]
        runner.run("Dropping hopeless methods", jobs)
        for name in racers:
            finalists[name] = np.concatenate([result[name] for result in runner.fetch("race")])
        rest = [task for name in racers for task in tasks(name, finalists[name], plan.folds[1:])]
        _run_waves(runner, settings, "Cross-validating the rest", rest)
    weighing: list[Task] = []
    for name, method in informed.items():
        entrants[name] = finalists[name] = finalists[method.source.name]
        weighing += method.tasks(dataclasses.replace(plan, headings=finalists[name]))
    _run_waves(runner, settings, "Weighing evidence", weighing)
    return contest._replace(entrants=entrants, finalists=finalists)


def _counting_blocks(plan: Plan, at_least: int) -> list[Array]:
    """A task holds every method's assignments of its headings, so common ones go fewer to it."""
    costs = 1e-6 * plan.positives[plan.headings] + 1e-4
    return [block for block, _ in plan.heading_blocks(costs, at_least)]


def _run_waves(runner: Runner, settings: Settings, title: str, tasks: list[Task]) -> None:
    waves = sorted({task.wave for task in tasks})
    for number, wave in enumerate(waves, 1):
        jobs = [
            Job(task.group, steps.on_corpus(task.run, settings), task.cost)
            for task in tasks
            if task.wave == wave
        ]
        runner.run(f"{title}, step {number} of {len(waves)}" if len(waves) > 1 else title, jobs)


def _worth_fitting(
    contest: Contest, mapping: pa.Table, plan: Plan, pinned: Mapping[str, Array], settings: Settings
) -> dict[str, Array]:
    """With racing, a method that is fitted apart from its folds is so only where it is used."""
    methods, chosen = contest.methods, np.asarray(mapping["method"])
    pins = {name: np.intersect1d(pinned.get(name, []), plan.headings) for name in methods}
    wanted = {name: np.union1d(plan.headings[chosen == name], pins[name]) for name in methods}
    used = with_inputs(methods, {n: h.astype(int) for n, h in wanted.items()}, len(plan.positives))
    fitted = {}
    for name, method in methods.items():
        own = contest.finalists[name]
        if name == METHOD and name not in used:
            own = own[:0]
        elif settings.racing and type(method).refit is Method.refit and method.by_heading:
            own = np.intersect1d(own, used.get(name, []))
        is_refitted = not isinstance(method, Revision)
        fitted[name] = np.union1d(own, pins[name] if is_refitted else []).astype(int)
    return fitted


def _refit_jobs(method: Method, plan: Plan, settings: Settings) -> list[Job]:
    if not len(plan.headings):
        return []
    blocks = plan.heading_blocks(2 * method.fitting_costs(plan))
    if not method.by_heading:
        blocks = [(plan.headings, 5.0)]
    refits = [(partial(steps.refit, method, block), cost) for block, cost in blocks]
    return [Job(model_group(method.name), steps.on_corpus(run, settings), c) for run, c in refits]
