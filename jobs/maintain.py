"""`metaindex maintain`, for spark-submit."""

import sys

from metaindex.cli import main

sys.argv[:1] = ["metaindex", "maintain"]
main()
