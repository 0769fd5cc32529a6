"""`metaindex ingest`, for spark-submit."""

import sys

from metaindex.cli import main

sys.argv[:1] = ["metaindex", "ingest"]
main()
