import numpy as np
import pyarrow as pa
import pytest

from metaindex.errors import InputError, SetupError
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.selection.mapping import TOTALS, choose_methods
from metaindex.selection.settings import load_settings, parse_change
from tests.corpus import mesh_records


def chosen(settings, pooled=(), **methods):
    """Each method is a dict of arrays by heading. The first method is the default."""
    size = len(next(iter(methods.values()))["tp"])
    records = mesh_records([(f"D{n:06}", f"H{n}", [], []) for n in range(size)])
    vocabulary, headings = Vocabulary.from_records(records), np.arange(size)
    blank = {"shared_tp": [0] * size, "shared_fp": [0] * size, "citations": [10**5] * size}
    blank["by_fold"] = [[0.5] * settings.fold_count] * size
    tables = [
        pa.table(blank | {"ui": vocabulary.uis, "method": [name] * size} | counts, TOTALS)
        for name, counts in methods.items()
    ]
    positives = np.asarray(tables[0]["positives"])
    settings = settings.model_copy(update={"default": next(iter(methods))})
    finalists = dict.fromkeys(methods, headings)
    return choose_methods(
        pa.concat_tables(tables), finalists, vocabulary, headings, positives, settings, pooled
    )


def test_the_default_stays_unless_significantly_beaten():
    noise = np.array([0.04, -0.04] * 5)
    counts = {"tp": [50] * 3, "fp": [50] * 3, "positives": [100] * 3}
    mapping = chosen(
        load_settings("paper"),
        baseline=counts | {"by_fold": [0.5 + noise] * 3},
        rival=counts | {"by_fold": [0.7 + noise, 0.51 + noise, 0.3 + noise]},
    ).to_pydict()
    assert mapping["method"] == ["rival", "baseline", "baseline"]
    assert mapping["challenger"] == ["rival", "rival", None]
    assert mapping["p_value"][0] < 0.001 < 0.01 < mapping["p_value"][1]
    assert dict(mapping["mean_scores"][0]) == pytest.approx({"baseline": 0.5, "rival": 0.7})


@pytest.mark.parametrize(("guard", "method"), [(True, "baseline"), (False, "flood")])
def test_the_guard_refuses_a_switch_that_lowers_micro_f(guard, method):
    positives = {"positives": [20, 1000]}
    mapping = chosen(
        load_settings("paper", {"guard": guard}),
        baseline=positives | {"tp": [0, 600], "fp": [0, 400], "by_fold": [[0.0] * 10, [0.6] * 10]},
        flood=positives | {"tp": [15, 0], "fp": [500, 0], "by_fold": [[0.06] * 10, [0.0] * 10]},
    )
    assert mapping["method"].to_pylist() == [method, "baseline"]


@pytest.mark.parametrize("pooled", [[], ["rival"]])
def test_gains_too_small_to_test_alone_are_tested_together(pooled):
    """The rival finds one more of each heading's citations, but loses many of the last's."""
    same = {"positives": [30] * 41, "fp": [5] * 41, "shared_fp": [5] * 41}
    mapping = chosen(
        load_settings(),
        pooled,
        ranker=same | {"tp": [15] * 41, "shared_tp": [15] * 41},
        rival=same | {"tp": [16] * 40 + [3], "shared_tp": [15] * 40 + [3]},
    ).to_pydict()
    assert mapping["method"] == [*(pooled or ["ranker"]) * 40, "ranker"]
    assert mapping["tested_among"] == [41 if pooled else 1] * 40 + [1]


def simulated_switches(seed, better, size=4000):
    """Rivals are as good as the default, but for the first `better` headings of one of them."""
    random = np.random.default_rng(seed)
    positives = np.exp(random.uniform(np.log(10), np.log(2000), size)).astype(int)
    positives[:better] = 400
    tp, fp = random.binomial(positives, 0.6), random.poisson(0.3 * positives)
    methods = {
        "ranker": {"positives": positives, "tp": tp, "fp": fp, "shared_tp": tp, "shared_fp": fp}
    }
    for rival, lift in (("one", 0.5 * (np.arange(size) < better)), ("other", 0)):
        shared_tp, shared_fp = random.binomial(tp, 0.8), random.binomial(fp, 0.5)
        methods[rival] = {"positives": positives, "shared_tp": shared_tp, "shared_fp": shared_fp}
        methods[rival]["tp"] = shared_tp + random.binomial(positives - tp, 0.3 + lift)
        methods[rival]["fp"] = shared_fp + random.poisson(0.15 * positives)
    # A looser cut-off whose extra assignments are right at the rate, F / 2, that leaves F as it is.
    extra = random.poisson(0.3 * positives)
    right = np.minimum(random.binomial(extra, 0.6 / 1.9), positives - tp)
    methods["looser"] = methods["ranker"] | {"tp": tp + right, "fp": fp + extra - right}
    mapping = chosen(load_settings("default", {"guard": False}), **methods)
    return np.array(mapping["method"].to_pylist()) != "ranker", np.asarray(mapping["p_value"])


def test_under_the_null_the_false_discovery_rate_is_held():
    runs = [simulated_switches(seed, better=0) for seed in range(20)]
    # Testing each heading by itself would switch dozens in every run.
    assert min((p_values < 0.05).sum() for _, p_values in runs) > 24
    assert sum(switched.any() for switched, _ in runs) <= 2


def test_real_gains_are_found_among_the_nulls():
    switched, _ = simulated_switches(0, better=200)
    assert switched[:200].mean() > 0.9
    assert switched[200:].sum() <= 0.05 * switched.sum()


def test_a_settings_file_changes_the_profile_that_it_names(tmp_path):
    (path := tmp_path / "mine.toml").write_text('profile = "paper"\nmeasure = "f2"\n')
    changes = ["options.adaboost.criterion=gain-ratio", "seed = 4", "indexing=human, curated"]
    settings = load_settings(str(path), dict(map(parse_change, changes)))
    assert (settings.repeats, settings.measure, settings.seed) == (5, "f2", 4)
    assert settings.indexing == ["human", "curated"]
    options = {recipe["name"]: recipe["options"] for recipe in settings.recipes(boosting=True)}
    assert options["adaboost"]["criterion"] == "gain-ratio"
    assert len(options["vote-8"]["voters"]) == 8


@pytest.mark.parametrize(
    ("profile", "change", "cause"),
    [
        ("papr", "seed=1", "papr: not default, paper or a settings file"),
        ("paper", "measure=auc", "measure: Input should be 'f1'"),
        ("paper", "holdout=1", "holdout: Input should be less than 1"),
        ("paper", "fold=3", "fold: Extra inputs"),
        ("paper", "test=paired", "repeats must be 1"),
        ("paper", "default=mti", "'mti' is not one of"),
        ("paper", "methods=baseline,bert", "no method named 'bert'"),
        ("paper", "options.rocchio.top=0", "options.rocchio: top must be at least 1"),
        ("paper", "options.rocchio.k=3", "no such option; there are: top"),
        ("paper", "options.adaboost.rounds=many", "options.adaboost.rounds: Input should be"),
        ("default", "folds=10", "folds of at most 7"),
        ("default", "voting", "write it as KEY=VALUE"),
    ],
)
def test_bad_settings_name_their_cause(profile, change, cause):
    with pytest.raises((InputError, SetupError), match=cause):
        load_settings(profile, dict([parse_change(change)])).recipes(boosting=True)
