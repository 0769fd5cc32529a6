"""Finds methods by name, and works out what a set of them needs."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from metaindex.arrays import Array
from metaindex.errors import SetupError
from metaindex.methods.base import Method, Rule
from metaindex.methods.imported import Imported
from metaindex.methods.voting import Vote

ENTRY_POINT_GROUP = "metaindex.methods"
# Imported on demand, so that scoring loads only the code that its model uses.
BUILT_IN = {
    "baseline": "paper.baseline:Baseline",
    "dictionary-title": "paper.dictionary:TitleLookup",
    "dictionary": "paper.dictionary:DictionaryLookup",
    "naive-bayes": "paper.naive_bayes:NaiveBayes",
    "naive-bayes-tfidf": "paper.naive_bayes:NaiveBayesTfidf",
    "rocchio": "paper.rocchio:Rocchio",
    "adaboost": "paper.adaboost:AdaBoost",
    "adaboost-oversampled": "paper.adaboost:OversampledAdaBoost",
    "candidates": "ranker.candidates:Candidates",
    "svm": "ranker.svm:Svm",
    "ranker": "ranker.method:Ranker",
    "subjects": "ranker.subjects:Subjects",
    "ranker-strict": "ranker.cutoffs:StrictRanker",
    "ranker-lenient": "ranker.cutoffs:LenientRanker",
}
BOOSTED = ("adaboost", "adaboost-oversampled")

Methods = dict[str, Method]
# What a model's manifest records of a method: its name, kind and options.
Recipe = dict[str, Any]


def method_class(name: str) -> type[Method]:
    if name in BUILT_IN:
        module, _, attribute = BUILT_IN[name].partition(":")
        return getattr(import_module(f"metaindex.methods.{module}"), attribute)
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        known = ", ".join([*BUILT_IN, *sorted(installed.names)])
        raise SetupError(f"no method named {name!r} is installed; there are: {known}")
    found = installed[name].load()
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise SetupError(f"the entry point of the method {name!r} is not a subclass of Method")
    return found


def can_be_evidence(name: str) -> bool:
    """Only a method that stands alone, with the usual tasks, keeps its held-out scores."""
    kind = method_class(name)
    return not kind.inputs and kind.tasks in (Method.tasks, Rule.tasks)


def build_methods(recipes: Sequence[Recipe], *made: Method) -> Methods:
    """Recipes come in running order: a method's inputs are before it.

    A recipe for a method that is not of this package takes it from those already `made`.
    """
    methods: Methods = {}
    for recipe in recipes:
        name, options = recipe["name"], recipe["options"]
        if recipe["kind"] == "vote":
            methods[name] = Vote(options["needed"], tuple(options["voters"]))
        elif recipe["kind"] == "informed":
            from metaindex.methods.ranker.informed import Informed

            methods[name] = Informed(methods[options["source"]])
        elif recipe["kind"] == "made":
            (methods[name],) = (method for method in made if method.name == name)
        elif recipe["kind"] == "import":
            methods[name] = Imported(name, options["fallback"])
        else:
            methods[name] = method_class(name)(**options)
            methods[name].name = name
    return methods


def with_inputs(
    methods: Methods, wanted: Mapping[str, Array], heading_count: int
) -> dict[str, Array]:
    """The headings that each method must score, so that those `wanted` can be. In running order."""
    needed = {name: np.zeros(heading_count, bool) for name in methods}
    for name, headings in wanted.items():
        needed[name][headings] = True
    for name, method in reversed(methods.items()):
        for source in method.inputs:
            needed[source] |= needed[name].any() if method.reads_all_headings else needed[name]
    return {name: np.flatnonzero(mask) for name, mask in needed.items() if mask.any()}
