"""`metaindex train`, for spark-submit."""

import sys

from metaindex.cli import main

sys.argv[:1] = ["metaindex", "train"]
main()
