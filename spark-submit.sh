#!/usr/bin/env bash
# Runs a job on a standalone, YARN or Kubernetes cluster. See docs/running/cluster.md, or run with --help.
#
#   ./spark-submit.sh --master spark://head:7077 train -w s3a://bucket/work
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
python=python3
if [[ -z ${VIRTUAL_ENV:-} && -x $here/.venv/bin/python ]]; then
    python=$here/.venv/bin/python
fi
python=${METAINDEX_PYTHON:-$python}

if ! "$python" -c 'import metaindex, pyspark' 2>/dev/null; then
    echo "spark-submit.sh: $python lacks metaindex; install it, or set METAINDEX_PYTHON" >&2
    exit 1
fi
exec "$python" -m metaindex.pipeline.spark.submit "$here/jobs" "$@"
