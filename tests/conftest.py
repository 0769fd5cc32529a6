import os
import shutil
from pathlib import Path

import pytest

from tests.released import unpack
from tests.report.browser import open_page

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def spark():
    """The one session of the test run; the code under test finds it by itself."""
    from metaindex.pipeline.spark.session import spark_session

    return spark_session()


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data in ../shared/data is absent")
    return SHARED_DATA


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the path")
    with open_page(chromium) as page:
        yield page


@pytest.fixture
def released(tmp_path):
    """A folder of what the last release stored, which `tests/released` describes."""
    return unpack(tmp_path / "released")


def pytest_collection_modifyitems(items):
    """Slow files go first, so that the workers end together. The clusters are kept far apart,
    since both at once may not fit in memory."""
    places = {item.path.name: 1 for item in items if "spark" in item.fixturenames}
    places |= dict.fromkeys(["test_docs.py", "test_installed.py", "test_stopping.py"], 1)
    places |= {"test_cluster.py": 0, "test_yarn.py": 2}
    items.sort(key=lambda item: places.get(item.path.name, 3))


def pytest_configure(config):
    os.environ["METAINDEX_SPARK_CONF"] = str(Path(__file__).with_name("spark.conf"))
    config.addinivalue_line("filterwarnings", "ignore:The pyarrow engine:DeprecationWarning")
