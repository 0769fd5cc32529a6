"""Compiled kernels are kept between processes, and each task runs on one thread."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import metaindex

CALL = """
import numpy
from metaindex.arrays import first_at_least as search
assert search(numpy.arange(5), 0, 5, 3) == 3
print(sum(search.stats.cache_hits.values()))
"""


@pytest.mark.parametrize(("has_home", "hits"), [(True, [0, 1]), (False, [0, 0])])
def test_a_read_only_install_keeps_kernels_in_the_users_cache(tmp_path, has_home, hits):
    (package := tmp_path / "site/metaindex").mkdir(parents=True)
    for file in Path(metaindex.__file__).parent.glob("*.py"):
        shutil.copy(file, package)
    # A file in a folder's place stops even root from writing there.
    (package / "__pycache__").touch()
    if not has_home:
        (tmp_path / "home").touch()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA", "XDG"))}
    environment |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(package.parent)}
    options = {"cwd": tmp_path, "env": environment}
    assert [
        int(subprocess.check_output([sys.executable, "-c", CALL], **options)) for _ in hits
    ] == hits


def test_native_libraries_get_one_thread_in_a_task(spark):
    def threads(batches):
        import numba
        import pyarrow as pa
        import scipy.linalg  # noqa: F401
        from threadpoolctl import threadpool_info

        pools = [pool["num_threads"] for pool in threadpool_info()]
        yield pa.record_batch({"threads": [*pools, numba.config.NUMBA_NUM_THREADS, pa.cpu_count()]})

    found = spark.range(1, numPartitions=1).mapInArrow(threads, "threads long").collect()
    assert len(found) > 2 and {row["threads"] for row in found} == {1}
