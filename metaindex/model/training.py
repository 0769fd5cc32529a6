"""The steps of a training run. A `Runner` decides where they execute."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from scipy import sparse

from metaindex.arrays import Array, Arrays, nest, pack, under, unpack
from metaindex.errors import InputError
from metaindex.formats.bundle import table_bytes, table_from
from metaindex.mesh.check_tags import CHECK_TAGS
from metaindex.methods.base import Method
from metaindex.methods.corpus import FoldedCorpus, Store
from metaindex.methods.imported import Imported, import_group
from metaindex.methods.plan import Plan, Task, slice_of
from metaindex.methods.registry import BOOSTED, build_methods, with_inputs
from metaindex.model.file import FEATURIZER, FITTED_HEADINGS, MAPPING, model_group
from metaindex.selection.counting import Contest, count_rows, race
from metaindex.selection.folds import deal_parts
from metaindex.selection.mapping import LEAST_TESTABLE, choose_methods
from metaindex.selection.settings import Settings
from metaindex.text.analyzer import Analyzer
from metaindex.text.batch import Batch, Featurizer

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
) -> Trained:
    """`listed` restricts the model to some headings. `imports` holds imported methods' models."""
    if runner.citations < LEAST_CITATIONS:
        raise InputError(
            f"training needs {LEAST_CITATIONS} citations; there are {runner.citations}"
        )
    imports, vocabulary = imports or {}, analyzer.vocabulary
    headings = np.arange(len(vocabulary)) if listed is None else listed
    facts = _build_features(runner, settings, analyzer, imports)
    positives = facts["positives"]
    if not positives[headings].any():
        raise InputError("no training citation has any of the headings to be learned")
    if settings.default in imports and facts[f"covered.{settings.default}"][0] < LEAST_CITATIONS:
        raise InputError(
            f"the import {settings.default} covers too few training citations to be the default"
        )

    boosted = _boosted_headings(settings, analyzer, positives, headings, listed is not None)
    recipes = settings.recipes(len(boosted) > 0, list(imports))
    methods = build_methods(recipes)
    limited = {
        name: boosted for name in BOOSTED if name in methods and name not in settings.methods
    }
    plan = Plan(
        runner.citations, positives, headings, tuple(range(settings.fold_count)), settings.folds,
        runner.partitions,
    )  # fmt: skip
    scopes = with_inputs(methods, dict.fromkeys(methods, headings), len(vocabulary)) | limited
    contest = _cross_validate(
        runner, settings, Contest(methods, settings.default, scopes, scopes), plan
    )

    blocks = plan.heading_blocks(np.ones(len(headings)) * 1e-9, _counting_blocks(plan, settings))
    counting = [partial(_on_corpus, partial(count_rows, contest, b), settings) for b, _ in blocks]
    totals = runner.aggregate(counting, settings)
    mapping = choose_methods(totals, contest.finalists, vocabulary, headings, positives, settings)

    runner.put(model_group(MAPPING), {"table": table_bytes(mapping), "headings": headings})
    jobs = [Job(model_group(FEATURIZER), partial(_on_corpus, _featurizer, settings), 0.1)]
    for name, method in methods.items():
        jobs += _refit_jobs(
            method, dataclasses.replace(plan, headings=contest.finalists[name]), settings
        )
    runner.run("Fitting the final models", jobs)
    manifest = {
        "settings": settings.model_dump(),
        "methods": recipes,
        "citations": runner.citations,
        "headings": len(headings),
        "headings_seen": int((positives[headings] > 0).sum()),
        "unknown_headings": dict(
            zip(*table_from(facts["unknown"]).to_pydict().values(), strict=True)
        ),
        "imports_cover": {name: int(facts[f"covered.{name}"][0]) for name in imports},
        "selected": dict(Counter(mapping["method"].to_pylist()).most_common()),
    }
    return Trained(manifest, mapping)


def _build_features(
    runner: Runner, settings: Settings, analyzer: Analyzer, imports: Mapping[str, Arrays]
) -> Arrays:
    runner.put("analyzer", analyzer.arrays)
    for name, arrays in imports.items():
        runner.put(import_group(name), arrays)
    rounds = -(-runner.citations // (CITATIONS_PER_ANALYSIS * runner.partitions))
    count = rounds * runner.partitions
    jobs = [Job("analyses", partial(_analyze, (at, count))) for at in range(count)]
    runner.run("Building features", jobs)
    survey = partial(_on_corpus, partial(_survey, list(imports)), settings)
    runner.run("Counting headings", [Job("survey", survey)])
    return runner.fetch("survey")[0]


def _boosted_headings(
    settings: Settings, analyzer: Analyzer, positives: Array, headings: Array, is_listed: bool
) -> Array:
    if settings.boost_min_positives:
        wanted = positives[headings] >= settings.boost_min_positives
    else:
        wanted = np.full(len(headings), is_listed)
    if settings.boost_check_tags:
        wanted |= np.array([analyzer.vocabulary.uis[h] in CHECK_TAGS for h in headings])
    return headings[wanted]


def _cross_validate(runner: Runner, settings: Settings, contest: Contest, plan: Plan) -> Contest:
    """With racing, a method that fits each fold apart must first beat the default in one fold."""
    methods, everything = contest.methods, np.arange(len(plan.positives))
    relied_on = {contest.default, *(name for m in methods.values() for name in m.inputs)}
    racers = [
        name
        for name, method in methods.items()
        if settings.racing and type(method).tasks is Method.tasks and name not in relied_on
    ]
    common = np.flatnonzero(plan.positives >= RACE_POSITIVES_PER_FOLD * settings.folds)
    entrants = dict(contest.entrants)
    entrants |= {name: np.intersect1d(entrants[name], common) for name in racers}

    def tasks(name: str, headings: Array, folds: tuple[int, ...]) -> list[Task]:
        tried = headings if methods[name].by_heading or not len(headings) else everything
        return methods[name].tasks(dataclasses.replace(plan, headings=tried, folds=folds))

    opening = [
        task
        for name in methods
        for task in tasks(name, entrants[name], plan.folds[:1] if name in racers else plan.folds)
    ]
    _run_waves(runner, settings, "Cross-validating", opening)
    contest = contest._replace(entrants=entrants, finalists=entrants)
    raced = np.unique(np.concatenate([np.empty(0, int), *(entrants[name] for name in racers)]))
    if not len(raced):
        return contest
    judge = partial(_on_corpus, partial(race, contest, settings.measure, raced), settings)
    runner.run("Dropping hopeless methods", [Job("race", judge)])
    ahead = runner.fetch("race")[0]
    finalists = entrants | {name: np.intersect1d(ahead[name], entrants[name]) for name in racers}
    rest = [task for name in racers for task in tasks(name, finalists[name], plan.folds[1:])]
    _run_waves(runner, settings, "Cross-validating the rest", rest)
    return contest._replace(finalists=finalists)


def _run_waves(runner: Runner, settings: Settings, title: str, tasks: list[Task]) -> None:
    waves = sorted({task.wave for task in tasks})
    for number, wave in enumerate(waves, 1):
        jobs = [
            Job(task.group, partial(_on_corpus, task.run, settings), task.cost)
            for task in tasks
            if task.wave == wave
        ]
        runner.run(f"{title}, step {number} of {len(waves)}" if len(waves) > 1 else title, jobs)


def _counting_blocks(plan: Plan, settings: Settings) -> int:
    return max(plan.partitions, plan.citations * settings.repeats // 1_000_000)


def _refit_jobs(method: Method, plan: Plan, settings: Settings) -> list[Job]:
    if not len(plan.headings):
        return []
    blocks = plan.heading_blocks(2 * method.cost(plan.citations, plan.positives[plan.headings]))
    if not method.by_heading:
        blocks = [(plan.headings, 5.0)]
    refits = [(partial(_refit, method, block), cost) for block, cost in blocks]
    return [
        Job(model_group(method.name), partial(_on_corpus, run, settings), c) for run, c in refits
    ]


# What follows runs on executors.


def _analyze(piece: tuple[int, int], store: Store) -> Arrays:
    analyzer = Analyzer(store.results("analyzer")[0])
    rows = slice_of(np.arange(len(store.citations)), piece)
    citations = store.citations.slice(rows[0] if len(rows) else 0, len(rows))
    labels, unknown = analyzer.vocabulary.labels(citations)
    names = table_bytes(pa.table({"name": pa.array([name for _, name in unknown], pa.string())}))
    return analyzer.analyze(citations) | pack("labels", labels) | {"unknown": names}


def _survey(imports: list[str], corpus: FoldedCorpus) -> Arrays:
    analyses = corpus.store.results("analyses")
    unknown = Counter(n for a in analyses for n in table_from(a["unknown"])["name"].to_pylist())
    counts = pa.table({"name": pa.array(unknown, pa.string()), "count": list(unknown.values())})
    facts = {"positives": corpus.positives, "unknown": table_bytes(counts)}
    for name in imports:
        covered = Imported(name, "").covers(
            corpus.store.results(import_group(name))[0], corpus.batch
        )
        facts[f"covered.{name}"] = np.array([covered.sum()])
    return facts


def _featurizer(corpus: FoldedCorpus) -> Arrays:
    # The training citations' ids let `evaluate` leave them out.
    return corpus.batch.featurizer.save() | {"trained_on": np.sort(corpus.batch.pmid_keys())}


def _refit(method: Method, headings: Array, corpus: FoldedCorpus) -> Arrays:
    fitted = headings if method.by_heading else np.arange(corpus.labels.shape[1])
    return method.refit(corpus, fitted) | {FITTED_HEADINGS: headings}


def _on_corpus(run: Callable[[FoldedCorpus], Any], settings: Settings, store: Store) -> Any:
    arrays = store.cached("corpus", lambda: _stack(store))
    parts = _parts(len(store.citations), settings.repeats, settings.folds, settings.seed)
    analyzer = Analyzer(store.results("analyzer")[0])
    featurizer = Featurizer.load(under("lexicons", arrays) | nest("analyzer", analyzer.arrays))
    batch = Batch(featurizer, store.citations, arrays)
    labels = unpack("labels", arrays)
    return run(FoldedCorpus(batch, labels, settings.seed, parts, settings.folds, store))


_parts = lru_cache(maxsize=1)(deal_parts)


def _stack(store: Store) -> Arrays:
    analyses = store.results("analyses")
    featurizer = Featurizer.build(Analyzer(store.results("analyzer")[0]), analyses)
    labels = sparse.vstack([unpack("labels", analysis) for analysis in analyses], format="csr")
    arrays = featurizer.stack(analyses) | pack("labels", labels)
    for name, lexicon in featurizer.lexicons.items():
        arrays |= nest(f"lexicons.{name}", lexicon.arrays)
    return arrays
