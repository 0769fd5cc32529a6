from pathlib import Path

import pytest

from tests.released import unpack

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def spark():
    """The one session of the test run; the code under test finds it by itself."""
    from metaindex.pipeline.spark.session import spark_session

    session = spark_session()
    session.conf.set("spark.sql.execution.arrow.pyspark.validateSchema.enabled", "true")
    # On tables of a few rows, compiling and replanning each query costs more than running it.
    session.conf.set("spark.sql.codegen.wholeStage", "false")
    session.conf.set("spark.sql.adaptive.enabled", "false")
    session.conf.set("spark.sql.shuffle.partitions", "2")
    return session


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data in ../shared/data is absent")
    return SHARED_DATA


@pytest.fixture
def released(tmp_path):
    """A folder of what the last release stored, which `tests/released` describes."""
    return unpack(tmp_path / "released")


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore:The pyarrow engine:DeprecationWarning")
