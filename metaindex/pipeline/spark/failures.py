"""Turns the Spark failures that an operator can put right into one-line errors."""

import re

from py4j.protocol import Py4JError, Py4JNetworkError

from metaindex.errors import MetaindexError

LOG_ADVICE = "set METAINDEX_SPARK_LOG to a file to keep Spark's log"
LIBRARIES = ("pyspark", "delta")
KNOWN_CAUSES = {
    r"No space left on device|Disk quota exceeded": "free some space and run it again",
    r"java\.lang\.OutOfMemoryError[^\n]*": "raise spark.driver.memory or spark.executor.memory",
    r"MemoryError[^\n]*": "give Python's workers more memory, or lower `train`'s window setting",
    r"(?m)^.*(?:Permission denied|AccessDeniedException|Read-only file system).*": (
        "check who may read and write there"
    ),
    r"(?:CHECK|NOT NULL) constraint .*? violated[^\n]*": (
        "nothing was written to that table; loosen or drop the constraint, and run it again"
    ),
    r"DELTA_CONCURRENT_\w+|DELTA_METADATA_CHANGED": "another writer changed a table; run it again",
    r"Python worker exited unexpectedly": f"it may have run out of memory; {LOG_ADVICE}",
}


class SparkError(MetaindexError):
    """Spark could not finish, for want of space, memory or access."""


def explained(error: Exception) -> Exception:
    """Any other error is a fault in the code, and is returned as it is, to keep its traceback."""
    if isinstance(error, Py4JNetworkError | ConnectionRefusedError):
        return SparkError(f"Spark stopped unexpectedly; {LOG_ADVICE}")
    if isinstance(error, Py4JError | OSError) or type(error).__module__.startswith(LIBRARIES):
        try:
            message = str(error)
        except (Py4JError, OSError):
            # A Java error's text comes from the JVM, which is gone.
            return SparkError(f"Spark stopped unexpectedly; {LOG_ADVICE}")
        if ours := re.search(r"metaindex\.errors\.\w+: (.*)", message):
            return MetaindexError(ours[1])
        for pattern, advice in KNOWN_CAUSES.items():
            if cause := re.search(pattern, message):
                return SparkError(f"{cause[0].strip(': ')[:300]}: {advice}")
    return error
