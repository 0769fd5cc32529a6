"""Finds the Java that Spark will use, and checks its version."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from metaindex.errors import SetupError

OLDEST_JAVA = 17
ADVICE = (
    f"install Java {OLDEST_JAVA} or 21 (apt install openjdk-{OLDEST_JAVA}-jre-headless,"
    f" or brew install openjdk@{OLDEST_JAVA}), or point JAVA_HOME at it"
)


def find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=Path(home, "bin") if home else None)
    if java is None:
        cause = f"JAVA_HOME ({home}) holds no Java" if home else "Spark needs Java; none was found"
        raise SetupError(f"{cause}: {ADVICE}")
    try:
        said = subprocess.check_output([java, "-version"], stderr=subprocess.STDOUT, text=True)
        # Java 8 calls itself 1.8.
        version = int(re.findall(r'version "(?:1\.)?(\d+)', said)[0])
    except (OSError, subprocess.CalledProcessError, IndexError):
        raise SetupError(f"{java} does not run: {ADVICE}") from None
    if version < OLDEST_JAVA:
        raise SetupError(f"Java {version} is too old for Spark: {ADVICE}")
    return java
