"""What spark-submit.sh runs: adds a job's settings, jars and Python to a spark-submit command."""

import os
import shlex
import sys
from pathlib import Path

from pyspark.find_spark_home import _find_spark_home

from metaindex.conf_files import conf_path
from metaindex.errors import InputError, MetaindexError
from metaindex.pipeline.spark.environment import packed_environment
from metaindex.pipeline.spark.jars import needed_jars
from metaindex.pipeline.spark.java import find_java

USAGE = """usage: spark-submit.sh [--dry-run] --master URL [spark-submit options] JOB [ARGUMENTS]

JOB is {jobs}, or your own .py file.
Its arguments are those of the metaindex command of that name. See docs/cluster.md."""
FLAGS = ("--verbose", "-v", "--supervise", "--load-spark-defaults", "--dry-run")
PROFILES = {"local": "local", "spark://": "standalone", "yarn": "yarn", "k8s://": "kubernetes"}
# The value of METAINDEX_ENVIRONMENT which says that every node has metaindex and the jars.
INSTALLED = "installed"
JOBS_IN_IMAGE = "local:///opt/metaindex/jobs"

Options = list[tuple[str, ...]]


def submit_command(jobs: Path, arguments: list[str]) -> list[str]:
    options, rest = _split(arguments)
    given = {name: value[0] for name, *value in options if value}
    names = sorted(file.stem for file in jobs.glob("*.py"))
    job, *rest = rest or [""]
    if job not in names and not job.endswith(".py"):
        fault = f"{job!r} is not a job" if job else "name a job"
        raise InputError(f"{fault}\n{USAGE.format(jobs=', '.join(names))}")
    master = given.get("--master") or os.environ.get("METAINDEX_MASTER", "")
    profile = next((name for start, name in PROFILES.items() if master.startswith(start)), None)
    if profile is None:
        raise InputError("give --master: spark://HOST:PORT, yarn, k8s://URL or local[N]")
    in_cluster = given.get("--deploy-mode") == "cluster"
    environment = os.environ.get("METAINDEX_ENVIRONMENT")
    environment = environment or (INSTALLED if profile == "kubernetes" else None)

    own: Options = [("--master", master), ("--name", f"metaindex {Path(job).stem}")]
    files = ["spark", *(["spark-cluster"] * (profile != "local")), f"spark-{profile}"]
    own += [("--extra-properties-file", str(conf_path(f"{name}.conf"))) for name in files]
    if chosen := os.environ.get("METAINDEX_SPARK_CONF"):
        if not Path(chosen).is_file():
            raise InputError(f"METAINDEX_SPARK_CONF: {chosen}: no such file")
        own.append(("--extra-properties-file", chosen))
    if not in_cluster:
        own.append(("--conf", f"spark.pyspark.driver.python={sys.executable}"))
    shipped: dict[str, list[str]] = {"--jars": [], "--archives": []}
    if environment != INSTALLED:
        s3 = any("s3a://" in argument for argument in arguments)
        shipped["--jars"] = [jar.as_uri() for jar in needed_jars(s3)]
    if profile == "local":
        own.append(("--conf", f"spark.pyspark.python={sys.executable}"))
    elif environment != INSTALLED:
        # Only a driver uses deltalake, which is large.
        extras, without = ["search"] * (job == "search"), ["deltalake"] * (not in_cluster)
        archive = environment or packed_environment(extras, without).as_uri()
        shipped["--archives"] = [f"{archive}#environment"]
        own.append(("--conf", "spark.pyspark.python=./environment/bin/python"))
    # spark-submit keeps only the last of each, so the user's are joined to ours.
    for name, values in shipped.items():
        if values := values + ([given[name]] if name in given else []):
            options = [*(o for o in options if o[0] != name), (name, ",".join(values))]
    if job in names:
        in_image = profile == "kubernetes" and in_cluster
        job = f"{JOBS_IN_IMAGE if in_image else jobs}/{job}.py"
    words = [word for o in own + options if o != ("--dry-run",) for word in o]
    return [str(Path(_find_spark_home(), "bin", "spark-submit")), *words, job, *rest]


def _split(arguments: list[str]) -> tuple[Options, list[str]]:
    """spark-submit's options, and what follows them."""
    options: Options = []
    while arguments and arguments[0].startswith("-"):
        name, equals, value = arguments[0].partition("=")
        taken = 1 if equals or name in FLAGS else 2
        options.append((name, value) if equals else tuple(arguments[:taken]))
        arguments = arguments[taken:]
    return options, arguments


def main() -> None:
    jobs, *arguments = sys.argv[1:]
    if arguments[:1] in (["-h"], ["--help"]):
        print(USAGE.format(jobs=", ".join(sorted(file.stem for file in Path(jobs).glob("*.py")))))
        return
    try:
        find_java()
        command = submit_command(Path(jobs), arguments)
    except MetaindexError as error:
        sys.exit(f"spark-submit.sh: {error}")
    if ("--dry-run",) in _split(arguments)[0]:
        print(shlex.join(command))
        return
    os.environ["SPARK_HOME"] = _find_spark_home()
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
