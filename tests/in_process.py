"""Runs a training in this process, with no Spark, and sums fold counts in plain NumPy."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from metaindex.arrays import end_to_end
from metaindex.formats.io.bundle import bundle_bytes, read_bundle
from metaindex.formats.io.stacks import open_stack, write_stack
from metaindex.model.file import MODEL_GROUPS, ModelFile
from metaindex.model.indexer import Indexer
from metaindex.model.parallel import single_threaded_blas
from metaindex.model.training import train_model
from metaindex.selection.counting import COUNTS
from metaindex.selection.mapping import TOTALS
from metaindex.selection.measures import fraction


def stored(arrays):
    return read_bundle(bundle_bytes(arrays))


class Store:
    def __init__(self, citations):
        self.citations = citations
        self.groups, self.cache = {}, {}

    def results(self, group):
        return self.groups.get(group, [])

    def cached(self, name, build):
        if name not in self.cache:
            self.cache[name] = stored(build())
        return self.cache[name]

    def stacked(self, name, pieces):
        if name not in self.cache:
            with TemporaryDirectory() as folder:
                write_stack(Path(folder), end_to_end(pieces))
                self.cache[name] = open_stack(Path(folder))
        return self.cache[name]


class Runner:
    def __init__(self, citations, partitions=1):
        self.store = Store(citations)
        self.citations, self.partitions = len(citations), partitions

    def put(self, group, arrays):
        self.store.groups.setdefault(group, []).append(stored(arrays))

    def run(self, title, jobs):
        # As on executors. BLAS's threads would only spin on products this small.
        with single_threaded_blas():
            results = [job.run(self.store) for job in jobs]
        for job, result in zip(jobs, results, strict=True):
            self.put(job.group, result)

    def fetch(self, group):
        return self.store.results(group)

    def aggregate(self, jobs, settings):
        self.fold_counts = pa.concat_tables([job(self.store) for job in jobs])
        rows = self.fold_counts.to_pandas()
        top, bottom = fraction(settings.measure, rows.tp, rows.fp, rows.positives, rows.citations)
        groups = rows.groupby(["ui", "method"])
        by_fold = np.full((groups.ngroups, settings.fold_count), np.nan)
        by_fold[groups.ngroup(), rows.fold] = top / bottom.where(bottom > 0)
        totals = groups[list(COUNTS)].sum().reset_index().assign(by_fold=list(by_fold))
        return pa.Table.from_pandas(totals, TOTALS)

    def indexer(self, trained):
        parts = {
            group.removeprefix(MODEL_GROUPS): results
            for group, results in self.store.groups.items()
            if group.startswith(MODEL_GROUPS)
        }
        return Indexer(ModelFile(trained.manifest | {"id": "in-process"}, parts))


def train(citations, settings, analyzer, listed=None, imports=None, partitions=1, **options):
    runner = Runner(citations, partitions)
    indexer = runner.indexer(train_model(runner, settings, analyzer, listed, imports, **options))
    return indexer, runner
