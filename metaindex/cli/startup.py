"""Shortens the start of commands that apply a model with no Spark."""

import atexit
import gc
import os
import sys


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def start_lean() -> bool:
    """Call before the heavy imports. False, with nothing done, if they have been made."""
    if "numpy" in sys.modules:
        return False
    # Batches already run on every core, and BLAS's idle threads would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and records make many objects and hardly any cycles.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    import pyarrow as pa

    # PyArrow imports pandas to ask whether its first list is a Series. Told once that there is no
    # pandas, it asks no more, and still imports it for a call that needs it.
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)
    return True
