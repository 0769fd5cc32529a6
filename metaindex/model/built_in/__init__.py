"""The model that ships in the package. `benchmarks/built_in.py` rebuilds it."""

from pathlib import Path

from metaindex.errors import ModelError

FILE = Path(__file__).with_name("mesh-2024.metaindex")
# Its name as a method of another model.
METHOD = "built-in"


def built_in_file() -> Path:
    if not FILE.is_file():
        raise ModelError(
            f"{FILE}: the built-in model is missing from this installation; install metaindex"
            " again, or name a model with -w WORKSPACE or --model FILE"
        )
    return FILE
