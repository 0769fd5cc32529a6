"""The process that Spark forks its Python workers from, in local mode.

Spark puts zipped copies of pyspark first on the path. They hold no bytecode, so each start
compiles them afresh, and each task lists them again. The installed package has neither cost.
"""

import gc
import sys

if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    sys.path_importer_cache.clear()

    # Imported once here, and not by each worker.
    import numba  # noqa: F401
    import pandas  # noqa: F401
    import pyarrow.compute
    import pyarrow.parquet  # noqa: F401
    from pyspark import daemon

    # A worker collects garbage after each task, and need not search these modules for any.
    gc.freeze()
    daemon.manager()
