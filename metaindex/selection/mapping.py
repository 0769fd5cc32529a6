"""Chooses each heading's method: the default, unless another is significantly better."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import Array, Arrays, offsets
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.selection.counting import COUNTS
from metaindex.selection.measures import measured
from metaindex.selection.settings import Settings
from metaindex.selection.significance import discoveries, paired_p, two_sample_p

MEASURED = ("tp", "fp", "positives", "citations")
# What the counts of one heading and method add up to, with the measure in each fold or NaN.
TOTALS = pa.schema(
    [("ui", pa.string()), ("method", pa.string()), ("by_fold", pa.list_(pa.float64()))]
    + [(name, pa.int64()) for name in COUNTS]
)
SCHEMA = pa.schema(
    [
        ("ui", pa.string()),
        ("name", pa.string()),
        ("method", pa.string()),
        ("challenger", pa.string()),
        ("p_value", pa.float64()),
        ("positives", pa.int64()),
        ("precision", pa.float64()),
        ("recall", pa.float64()),
        ("mean_scores", pa.map_(pa.string(), pa.float64())),
        ("tested_among", pa.int64()),
    ]
)
# With fewer positives no method can win by enough to survive a correction for many tests.
LEAST_TESTABLE = 10
# The groups of a pooled test are the check tags, headings with this many positives, and the rest.
GROUPS, COMMON_POSITIVES = 3, 100
# A heading leaves its group where the winner is worse for it with this p-value.
LEAST_P_OF_LOSS = 0.001


def choose_methods(
    totals: pa.Table,
    finalists: Mapping[str, Array],
    vocabulary: Vocabulary,
    headings: Array,
    positives: Array,
    settings: Settings,
    pooled: Sequence[str] = (),
) -> pa.Table:
    """A row in SCHEMA for each of `headings`. Ties go to the method that runs first.

    The paired test also tries the `pooled` methods on whole groups of headings.
    """
    names = list(finalists)
    grid = _as_grid(totals, names, vocabulary, headings, settings.fold_count)
    is_finalist = np.array([np.isin(headings, finalists[name]) for name in names])
    folds = np.isfinite(grid["by_fold"]).sum(axis=2)
    means = np.nansum(grid["by_fold"], axis=2) / np.where(folds > 0, folds, np.nan)
    default, at = names.index(settings.default), np.arange(len(headings))
    is_rival = is_finalist & (folds > 0)
    is_rival[default] = False
    may_win = is_rival & (_spares_micro(grid, default, settings.measure) | (not settings.guard))

    among = np.ones(len(headings), np.int64)
    if settings.test == "two-sample":
        best, p_values = _best_by_folds(grid, means, may_win, default, settings.seed)
        switched = p_values < settings.significance
    else:
        is_rival &= positives[headings] >= LEAST_TESTABLE
        best, p_values = _best_by_citations(grid, is_rival, may_win, default, settings.measure)
        switched = _discovered(p_values, settings.significance)
        groups = np.where(positives[headings] >= COMMON_POSITIVES, 1, 2)
        groups[np.isin(headings, vocabulary.check_tags)] = 0
        takes_part = is_finalist & np.isin(names, pooled)[:, None]
        winners, p_of_group = _best_by_group(grid, groups, takes_part, default, settings)
        # A heading's own winner stands if it is ahead of its group's.
        value = measured(settings.measure, *(grid[name] for name in MEASURED))
        is_own = switched & (value[best, at] >= value[winners, at])
        follows = (winners != default) & ~is_own
        best, p_values = np.where(follows, winners, best), np.where(follows, p_of_group, p_values)
        switched |= follows
        sizes = takes_part @ (groups[:, None] == np.arange(GROUPS)).astype(int)
        among[follows] = sizes[best, groups][follows]

    chosen = np.where(switched, best, default)
    counts = [grid[name][chosen, at] for name in MEASURED]
    scored, method = np.nonzero((is_finalist & (folds > 0)).T)
    columns = [
        vocabulary.descriptors["ui"].take(headings),
        vocabulary.descriptors["name"].take(headings),
        pa.array(names).take(chosen),
        pa.array(names).take(pa.array(best, mask=np.isnan(p_values))),
        pa.array(p_values, from_pandas=True),
        positives[headings],
        pa.array(measured("precision", *counts), mask=counts[0] + counts[1] == 0),
        pa.array(measured("recall", *counts), mask=counts[2] == 0),
        pa.MapArray.from_arrays(
            offsets(np.bincount(scored, minlength=len(at))).astype(np.int32),
            pa.array(names).take(method),
            pa.array(means[method, scored]),
        ),
        among,
    ]
    return pa.table(columns, schema=SCHEMA)


def _as_grid(
    totals: pa.Table, names: list[str], vocabulary: Vocabulary, headings: Array, folds: int
) -> Arrays:
    """Each column of `totals` as an array of methods by headings."""
    uis = vocabulary.descriptors["ui"].take(headings).combine_chunks()
    cells = (
        np.asarray(pc.index_in(totals["method"], pa.array(names))),
        np.asarray(pc.index_in(totals["ui"], uis)),
    )
    grid = {name: np.zeros((len(names), len(headings)), np.int64) for name in COUNTS}
    for name, array in grid.items():
        array[cells] = np.asarray(totals[name])
    # A method has no row for a fold in which it had nothing to count, but the fold was still there.
    grid["citations"][:] = grid["citations"].max(initial=0)
    by_fold = np.full((len(names), len(headings), folds), np.nan)
    by_fold[cells] = np.asarray(pc.list_flatten(totals["by_fold"])).reshape(-1, folds)
    return grid | {"by_fold": by_fold}


def _best_by_folds(
    grid: Arrays, means: Array, is_rival: Array, default: int, seed: int
) -> tuple[Array, Array]:
    """The paper's way: the rival of highest mean, tested on its fold values."""
    best = np.where(is_rival, means, -1).argmax(axis=0)
    at = np.arange(len(best))
    ahead = is_rival[best, at] & (means[best, at] > means[default])
    p_values = np.full(len(best), np.nan)
    by_fold = grid["by_fold"]
    p_values[ahead] = two_sample_p(by_fold[best, at][ahead], by_fold[default][ahead], seed)
    return best, p_values


def _best_by_citations(
    grid: Arrays, is_rival: Array, may_win: Array, default: int, measure: str
) -> tuple[Array, Array]:
    """The rival of lowest paired p-value, multiplied by the heading's number of rivals."""
    pooled = measured(measure, *(grid[name] for name in MEASURED))
    cells = np.nonzero(is_rival & may_win & (pooled > pooled[default]))
    p_values = np.ones(is_rival.shape)
    p_values[cells] = _paired(grid, cells[0], cells[1], default, measure)
    rivals = is_rival.sum(axis=0)
    best = np.lexsort((-pooled, p_values, ~is_rival), axis=0)[0]
    return best, np.where(rivals > 0, np.minimum(p_values.min(axis=0) * rivals, 1), np.nan)


def _best_by_group(
    grid: Arrays, groups: Array, takes_part: Array, default: int, settings: Settings
) -> tuple[Array, Array]:
    """For each heading, the method that won its group, or else the default; and the p-value.

    A heading keeps the default where that is significantly better for it than its group's winner.
    """
    members = groups[:, None] == np.arange(GROUPS)
    # Where a method was not tried, the default stands in for it.
    sums = {n: np.where(takes_part, grid[n], grid[n][default]) @ members for n in COUNTS}
    is_rival = takes_part @ members
    may_win = _spares_micro(sums, default, settings.measure) | (not settings.guard)
    _, p_values = _best_by_citations(sums, is_rival, may_win, default, settings.measure)
    value = measured(settings.measure, *(sums[name] for name in MEASURED))
    best = np.where(is_rival & may_win, value, -1).argmax(axis=0)
    winners = np.where(_discovered(p_values, settings.significance), best, default)[groups]
    at = np.flatnonzero(takes_part[winners, np.arange(len(groups))])
    at = at[_paired(grid, winners[at], at, default, settings.measure, True) >= LEAST_P_OF_LOSS]
    return np.where(np.isin(np.arange(len(groups)), at), winners, default), p_values[groups]


def _paired(
    grid: Arrays, methods: Array, headings: Array, default: int, measure: str, of_loss: bool = False
) -> Array:
    """The p-value of each method being no better than the default; or, `of_loss`, no worse."""
    rival = {name: grid[name][methods, headings] for name in COUNTS}
    held = {name: grid[name][default, headings] for name in COUNTS}
    gains = np.column_stack([rival["tp"] - rival["shared_tp"], held["fp"] - rival["shared_fp"]])
    losses = np.column_stack([held["tp"] - rival["shared_tp"], rival["fp"] - rival["shared_fp"]])
    tp, fp, *rest = ((rival[name] + held[name]) / 2 for name in MEASURED)
    midway = measured(measure, tp, fp, *rest)
    step = 1e-3
    worth = np.column_stack(
        [
            measured(measure, tp + step, fp, *rest) - midway,
            midway - measured(measure, tp, fp + step, *rest),
        ]
    )
    gains, losses = (losses, gains) if of_loss else (gains, losses)
    return paired_p(gains, losses, np.maximum(worth, 1e-18))


def _discovered(p_values: Array, rate: float) -> Array:
    is_tested = np.isfinite(p_values)
    is_tested[is_tested] = discoveries(p_values[is_tested], rate)
    return is_tested


def _spares_micro(grid: Arrays, default: int, measure: str) -> Array:
    """Whether each switch would leave the micro measure no lower.

    A method can lift a heading's F from 0.01 to 0.05 with a thousand wrong assignments.
    """
    whole = [grid[name][default].sum() for name in MEASURED]
    changed = [
        total + grid[name] - grid[name][default]
        for total, name in zip(whole, MEASURED, strict=True)
    ]
    return measured(measure, *changed) >= measured(measure, *whole)
