"""`metaindex search`, for spark-submit."""

import sys

from metaindex.cli import main

sys.argv[:1] = ["metaindex", "search"]
main()
