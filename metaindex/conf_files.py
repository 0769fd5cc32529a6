"""Finds the settings files, which live in `conf/` and ship inside the wheel."""

from pathlib import Path

from metaindex.errors import SetupError


def conf_path(name: str) -> Path:
    package = Path(__file__).resolve().parent
    installed = package / "conf"
    return (installed if installed.is_dir() else package.parent / "conf") / name


def read_settings(path: Path) -> dict[str, str]:
    """Reads the layout of spark-defaults.conf."""
    try:
        lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from None
    settings = {}
    for line in lines:
        if line and not line.startswith("#"):
            key = line.replace("=", " ").split()[0]
            settings[key] = line.removeprefix(key).lstrip().removeprefix("=").lstrip()
    return settings
