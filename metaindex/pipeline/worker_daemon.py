"""The process that Spark forks its Python workers from, in local mode.

Spark puts zipped copies of pyspark first on the path. They hold no bytecode, so each start
compiles them afresh, and each task lists them again. The installed package has neither cost.
"""

import sys

if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    sys.path_importer_cache.clear()

    # Imported once here, and not by each worker.
    import pandas  # noqa: F401
    import pyarrow.compute  # noqa: F401
    from pyspark import daemon

    daemon.manager()
