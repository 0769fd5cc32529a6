"""An executor's copy of a training run's citations and results, shared by its workers."""

import shutil
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock
from pyspark import SparkFiles

from metaindex.arrays import Arrays, end_to_end
from metaindex.formats.io.bundle import open_bundle, write_bundle
from metaindex.formats.io.stacks import open_stack, write_stack
from metaindex.pipeline.spark.shipping import local_file
from metaindex.workspace.shards import rows_of, write_shard

FOLDER_PREFIX = "metaindex-training-"


@dataclass
class _Results(Sequence[Arrays]):
    handles: list[str]
    open: Callable[[str], Arrays]

    def __len__(self) -> int:
        return len(self.handles)

    def __getitem__(self, at: Any) -> Any:
        return self.open(self.handles[at])


@dataclass
class ExecutorStore:
    """Holds only file names, so it travels with each task. A file is unpacked when first read."""

    token: str
    citation_files: list[str]
    result_files: dict[str, list[str]]

    def __post_init__(self) -> None:
        self._opened: dict[str, Arrays] = {}

    @property
    def citations(self) -> pa.Table:
        def write(path: Path) -> None:
            sources = [pq.ParquetFile(local_file(name)) for name in self.citation_files]
            with pa.ipc.new_file(str(path), sources[0].schema_arrow) as writer:
                for source in sources:
                    for batch in source.iter_batches(20_000, use_threads=False):
                        writer.write_batch(batch)

        return pa.ipc.open_file(pa.memory_map(str(self._once("citations", write)))).read_all()

    def results(self, group: str) -> Sequence[Arrays]:
        return _Results(self.result_files.get(group, []), self._result)

    def cached(self, name: str, build: Callable[[], Arrays]) -> Arrays:
        def write(path: Path) -> None:
            with path.open("wb") as file:
                write_bundle(file, build().items())

        if name not in self._opened:
            self._opened[name] = open_bundle(self._once(name, write))
        return self._opened[name]

    def stacked(self, name: str, pieces: Iterable[Arrays]) -> Arrays:
        return open_stack(self._once(name, lambda path: write_stack(path, end_to_end(pieces))))

    def clear(self) -> None:
        """Removes this executor's copies: the unpacked ones, and those that Spark fetched."""
        shutil.rmtree(self._folder(), ignore_errors=True)
        for handle in chain(self.citation_files, *self.result_files.values()):
            # Where the workspace is a folder, a handle is the path of its own file.
            if not Path(handle).is_absolute():
                local_file(handle).unlink(missing_ok=True)

    def _result(self, handle: str) -> Arrays:
        def write(path: Path) -> None:
            batches = pq.ParquetFile(local_file(handle)).iter_batches(1, use_threads=False)
            for shard, content in rows_of(batches, "shard"):
                write_shard(path, shard, content)

        return open_bundle(self._once(Path(handle).name, write))

    def _folder(self) -> Path:
        return Path(SparkFiles.getRootDirectory(), FOLDER_PREFIX + self.token)

    def _once(self, name: str, write: Callable[[Path], None]) -> Path:
        path = self._folder() / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    partial = Path(f"{path}.{uuid.uuid4().hex}.part")
                    write(partial)
                    partial.replace(path)
        return path
