"""Packs this installation of metaindex, with the libraries it needs, for Spark to send to nodes.

A node needs only a Python of the same minor version, on the same kind of system.
"""

import hashlib
import io
import os
import sys
import tarfile
import time
from collections.abc import Collection, Iterator
from importlib.metadata import Distribution, PackageNotFoundError, distribution, entry_points
from importlib.util import find_spec
from pathlib import Path

from isal import igzip
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from metaindex.cache import cache_dir, writing_cache
from metaindex.conf_files import conf_path
from metaindex.errors import SetupError
from metaindex.formats.io.atomic import write_atomically
from metaindex.methods.registry import ENTRY_POINT_GROUP
from metaindex.progress import step

SPARK_SUPPLIES = ("pyspark", "py4j")
# Their tests and C headers are thousands of files that every executor would unpack.
TRIMMED = ("pandas", "pyarrow", "scipy", "numba")
UNUSED_SECONDS = 86_400
LAUNCHER = """#!/bin/sh
here=$(cd "$(dirname "$0")/.." && pwd)
export PYTHONPATH="$here/packages${{PYTHONPATH:+:$PYTHONPATH}}" PYTHONNOUSERSITE=1
exec "${{METAINDEX_NODE_PYTHON:-python{0}.{1}}}" "$@"
"""


def packed_environment(extras: Collection[str] = (), without: Collection[str] = ()) -> Path:
    """An archive whose `bin/python` has metaindex. It is made again only when a file changes."""
    files = dict(sorted(_files(extras, {*SPARK_SUPPLIES, *without})))
    # Compiled kernels count, since each executor would otherwise compile them for itself.
    stamps = [
        (n, (s := f.stat()).st_size, s.st_mtime) for n, f in files.items() if f.suffix != ".pyc"
    ]
    launcher = LAUNCHER.format(*sys.version_info).encode()
    digest = hashlib.sha256(launcher + repr(stamps).encode()).hexdigest()[:16]
    path = cache_dir() / "environments" / f"metaindex-{digest}.tar.gz"
    with writing_cache(path.parent):
        if not path.exists():
            with step("Packing the Python environment (once)"):
                _write(path, launcher, files)
        # Marks it as in use, and leaves the time of change alone, which YARN checks.
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
        for old in path.parent.glob("*.tar.gz"):
            if time.time() - old.stat().st_atime > UNUSED_SECONDS:
                old.unlink(missing_ok=True)
    return path


def _write(path: Path, launcher: bytes, files: dict[str, Path]) -> None:
    with (
        write_atomically(path) as file,
        igzip.open(file, "wb", compresslevel=1) as zipped,
        tarfile.open(fileobj=zipped, mode="w", format=tarfile.GNU_FORMAT, dereference=True) as tar,
    ):
        entry = tarfile.TarInfo("bin/python")
        entry.size, entry.mode = len(launcher), 0o755
        tar.addfile(entry, io.BytesIO(launcher))
        for name, source in files.items():
            tar.add(source, f"packages/{name}")


def _files(extras: Collection[str], without: set[str]) -> Iterator[tuple[str, Path]]:
    added = list(entry_points(group=ENTRY_POINT_GROUP))
    wanted = [("metaindex", extra) for extra in ("", *extras)]
    wanted += [(point.dist.name, "") for point in added if point.dist]
    roots = {"metaindex/conf": conf_path("")}
    for found in _closure(wanted, without):
        tops = {file.parts[0] for file in found.files or ()} - {"..", "__pycache__"}
        roots |= {top: Path(str(found.locate_file(top))) for top in tops}
    # An editable install lists none of its code.
    for module in ("metaindex", *(point.module.partition(".")[0] for point in added)):
        if (spec := find_spec(module)) and spec.origin:
            origin = Path(spec.origin)
            root = origin.parent if spec.submodule_search_locations else origin
            roots[root.name] = root
    for name, root in roots.items():
        if root.is_file():
            yield name, root
        for folder, inner, names in os.walk(root):
            if name in TRIMMED:
                inner[:] = [child for child in inner if child not in ("tests", "include")]
            place = name + folder.removeprefix(str(root))
            yield from ((f"{place}/{file}", Path(folder, file)) for file in names)


def _closure(wanted: list[tuple[str, str]], without: set[str]) -> Iterator[Distribution]:
    """The distributions named, each with an extra or none, and all that they require."""
    seen = set()
    while wanted:
        name, extra = wanted.pop()
        if (name := canonicalize_name(name)) in without or (name, extra) in seen:
            continue
        seen.add((name, extra))
        try:
            yield (found := distribution(name))
        except PackageNotFoundError:
            raise SetupError(f"{name} is not installed, so it cannot be sent to nodes") from None
        for needed in map(Requirement, found.requires or ()):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                wanted += [(needed.name, own) for own in ("", *needed.extras)]
