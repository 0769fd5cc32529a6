"""The commands that spark-submit.sh builds for the clusters that the tests cannot start."""

from pathlib import Path

import pytest

from metaindex.errors import InputError
from metaindex.pipeline.spark.submit import submit_command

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


@pytest.mark.parametrize(
    ("line", "message"),
    [("--master yarn", "name a job"), ("--master yarn trian", "not a job"), ("train", "--master")],
)
def test_what_is_missing_is_named(line, message):
    with pytest.raises(InputError, match=message):
        command(line)
