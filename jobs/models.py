"""`metaindex models`, for spark-submit."""

import sys

from metaindex.cli import main

sys.argv[:1] = ["metaindex", "models"]
main()
