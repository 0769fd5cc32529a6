"""What spark-submit.sh runs: adds a job's settings, jars and Python to a spark-submit command."""

import os
import shlex
import sys
from argparse import ArgumentParser
from pathlib import Path

from metaindex.conf_files import conf_path
from metaindex.errors import InputError, MetaindexError
from metaindex.pipeline.spark.environment import packed_environment
from metaindex.pipeline.spark.jars import needed_jars, spark_home
from metaindex.pipeline.spark.java import find_java
from metaindex.workspace.storage import local_path

USAGE = """usage: spark-submit.sh [--dry-run] --master URL [spark-submit options] JOB [ARGUMENTS]

JOB is ingest, train, evaluate, score, nightly, maintain, models, search, or your own .py file.
Its arguments are those of the metaindex command of that name. See docs/running/cluster.md."""
FLAGS = ("--verbose", "-v", "--supervise", "--load-spark-defaults", "--dry-run")
PROFILES = {"local": "local", "spark://": "standalone", "yarn": "yarn", "k8s://": "kubernetes"}
SEPARATORS = {"--jars": ",", "--archives": ",", "--driver-class-path": os.pathsep}
# The value of METAINDEX_ENVIRONMENT which says that every node has metaindex and the jars.
INSTALLED = "installed"
JOBS_IN_IMAGE = "local:///opt/metaindex/jobs"

Options = list[tuple[str, ...]]


def submit_command(jobs: Path, arguments: list[str]) -> list[str]:
    options, (job, *rest) = _split(arguments)
    given = {name: value[0] for name, *value in options if value}
    if not (job.endswith(".py") or (jobs / f"{job}.py").is_file()):
        raise InputError(f"{job!r} is not a job\n{USAGE}" if job else f"name a job\n{USAGE}")
    master = given.get("--master") or os.environ.get("METAINDEX_MASTER", "")
    profile = next((name for start, name in PROFILES.items() if master.startswith(start)), None)
    if profile is None:
        raise InputError("give --master: spark://HOST:PORT, yarn, k8s://URL or local[N]")
    # What is sent depends on the mode, so it is always stated, whatever the site's default.
    mode = "cluster" if "spark.submit.deployMode=cluster" in arguments else "client"
    if in_cluster := (mode := given.get("--deploy-mode", mode)) == "cluster":
        _check_workspace(rest)

    own: Options = [("--master", master), ("--deploy-mode", mode)]
    own.append(("--name", f"metaindex {Path(job).stem}"))
    files = ["spark", *(["spark-cluster"] * (profile != "local")), f"spark-{profile}"]
    own += [("--extra-properties-file", str(conf_path(f"{name}.conf"))) for name in files]
    if chosen := os.environ.get("METAINDEX_SPARK_CONF"):
        if not Path(chosen).is_file():
            raise InputError(f"METAINDEX_SPARK_CONF: {chosen}: no such file")
        own.append(("--extra-properties-file", chosen))
    if not in_cluster:
        own.append(("--conf", f"spark.pyspark.driver.python={sys.executable}"))
    s3 = any("s3a://" in argument for argument in arguments)
    for name, *values in _jars_and_python(profile, in_cluster, s3, job):
        if name in SEPARATORS and name in given:
            # spark-submit keeps only the last of each, so the user's are joined to ours.
            options = [option for option in options if option[0] != name]
            values.append(given[name])
        own.append((name, SEPARATORS.get(name, "").join(values)))
    if not job.endswith(".py"):
        job = f"{JOBS_IN_IMAGE if profile == 'kubernetes' and in_cluster else jobs}/{job}.py"
    words = [word for option in own + options if option != ("--dry-run",) for word in option]
    return [str(spark_home() / "bin/spark-submit"), *words, job, *rest]


def _jars_and_python(profile: str, in_cluster: bool, s3: bool, job: str) -> Options:
    environment = os.environ.get("METAINDEX_ENVIRONMENT")
    if environment == INSTALLED or (profile == "kubernetes" and not environment):
        if in_cluster or any(spark_home().glob("jars/delta-spark*")):
            return []
        # The nodes have their jars, but the driver runs here.
        return [("--driver-class-path", *map(str, needed_jars(s3)))]
    jars = ("--jars", *(jar.as_uri() for jar in needed_jars(s3)))
    if profile == "local":
        return [jars, ("--conf", f"spark.pyspark.python={sys.executable}")]
    # Only a driver uses deltalake, which is large.
    extras, without = ["search"] * (job == "search"), ["deltalake"] * (not in_cluster)
    archive = f"{environment or packed_environment(extras, without).as_uri()}#environment"
    python = "spark.pyspark.python=./environment/bin/python"
    return [jars, ("--archives", archive), ("--conf", python)]


def _check_workspace(arguments: list[str]) -> None:
    parser = ArgumentParser("spark-submit.sh", add_help=False, allow_abbrev=False)
    parser.add_argument("-w", "--workspace", default="/")
    given = parser.parse_known_args(arguments)[0].workspace
    if (path := local_path(given)) and not path.is_absolute():
        raise InputError(f"-w {given} would be lost with the driver's container; give a URI")


def _split(arguments: list[str]) -> tuple[Options, list[str]]:
    """spark-submit's options, and then the job with its arguments."""
    options: Options = []
    while arguments and arguments[0].startswith("-"):
        name, equals, value = arguments[0].partition("=")
        taken = 1 if equals or name in FLAGS else 2
        options.append((name, value) if equals else tuple(arguments[:taken]))
        arguments = arguments[taken:]
    return options, arguments or [""]


def main(jobs: str, *arguments: str) -> None:
    if arguments[:1] in (("-h",), ("--help",)):
        return print(USAGE)
    try:
        find_java()
        command = submit_command(Path(jobs), list(arguments))
    except MetaindexError as error:
        sys.exit(f"spark-submit.sh: {error}")
    if ("--dry-run",) in _split(list(arguments))[0]:
        return print(shlex.join(command))
    os.execve(command[0], command, os.environ | {"SPARK_HOME": str(spark_home())})


if __name__ == "__main__":
    main(*sys.argv[1:])
