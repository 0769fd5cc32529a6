"""The commands that spark-submit.sh builds for each kind of cluster."""

from pathlib import Path

import pytest

from metaindex.errors import InputError
from metaindex.pipeline.spark.jars import needed_jars
from metaindex.pipeline.spark.submit import USAGE, submit_command

JOBS = Path(__file__).parents[2] / "jobs"


def command(line):
    words = submit_command(JOBS, line.split())
    assert all(Path(word).is_file() for word in words if word.endswith(".conf"))
    return " ".join(words)


def test_yarn_gets_the_environment_and_delta_beside_the_users_own(monkeypatch):
    monkeypatch.setenv("METAINDEX_ENVIRONMENT", "hdfs:///env.tar.gz")
    line = command("--master=yarn --deploy-mode cluster --jars own.jar -v train -w hdfs:///w")
    assert "spark-yarn.conf" in line
    assert "--archives hdfs:///env.tar.gz#environment" in line
    assert "spark.pyspark.python=./environment/bin/python" in line
    assert "spark.pyspark.driver.python" not in line
    assert line.count("--jars") == 1
    assert "delta-spark" in line
    assert ".jar,own.jar" in line
    assert line.endswith(f"{JOBS}/train.py -w hdfs:///w")


def test_kubernetes_runs_the_images_own_job_and_ships_nothing():
    line = command("--master k8s://https://api.invalid --deploy-mode cluster score -w s3a://b/w")
    assert "spark-kubernetes.conf" in line
    assert "--jars" not in line
    assert "--archives" not in line
    assert line.endswith("local:///opt/metaindex/jobs/score.py -w s3a://b/w")


def test_a_kubernetes_driver_outside_the_image_gets_the_jars_and_keeps_the_users():
    line = "--master k8s://https://api.invalid --driver-class-path own.jar score -w /w"
    words = submit_command(JOBS, line.split())
    assert words.count("--driver-class-path") == 1
    assert "--jars" not in words
    *ours, theirs = words[words.index("--driver-class-path") + 1].split(":")
    assert (list(map(Path, ours)), theirs) == (needed_jars(), "own.jar")
    assert words[-3] == f"{JOBS}/score.py"


@pytest.mark.parametrize(
    ("options", "mode"), [("", "client"), ("--conf spark.submit.deployMode=cluster", "cluster")]
)
def test_the_deploy_mode_is_always_stated(monkeypatch, options, mode):
    monkeypatch.setenv("METAINDEX_ENVIRONMENT", "hdfs:///env.tar.gz")
    line = command(f"--master yarn {options} train -w hdfs:///w")
    assert f"--deploy-mode {mode}" in line
    assert ("spark.pyspark.driver.python" in line) == (mode == "client")


def test_the_usage_names_every_job():
    assert all(f" {job.stem}," in USAGE for job in JOBS.glob("*.py"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--master yarn", "name a job"),
        ("--master yarn trian", "not a job"),
        ("train", "--master"),
        ("--master yarn --deploy-mode cluster ingest -w work a.xml", "work would be lost"),
        ("--master yarn --deploy-mode=cluster train --workspace=work", "work would be lost"),
    ],
)
def test_what_is_missing_is_named(line, message):
    with pytest.raises(InputError, match=message):
        command(line)
