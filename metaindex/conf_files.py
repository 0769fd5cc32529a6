"""Finds the settings files, which live in `conf/` and ship inside the wheel."""

from pathlib import Path


def conf_path(name: str) -> Path:
    package = Path(__file__).resolve().parent
    installed = package / "conf"
    return (installed if installed.is_dir() else package.parent / "conf") / name
