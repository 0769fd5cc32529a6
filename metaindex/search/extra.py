"""Imports the packages of the `search` extra, or says how to get them."""

import importlib
from typing import Any

from metaindex.errors import SetupError


def require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0].replace("_", "-")
        advice = "install the `search` extra: pip install '.[search]' in the project's folder"
        raise SetupError(f"search needs the {package} package; {advice}") from None
