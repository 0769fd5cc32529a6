"""Fetches the jars that Spark lacks, once, with the Ivy that Spark ships."""

import os
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path
from xml.sax.saxutils import quoteattr

from filelock import FileLock
from pyspark.find_spark_home import _find_spark_home

from metaindex.cache import cache_dir
from metaindex.errors import SetupError
from metaindex.pipeline.spark.java import find_java
from metaindex.progress import step

SETTINGS = """<ivysettings>
  <settings defaultResolver="maven"/>
  <caches defaultCacheDir={cache}/>
  <resolvers><ibiblio name="maven" m2compatible="true" {root}/></resolvers>
</ivysettings>"""
MODULE = """<ivy-module version="2.0">
  <info organisation="metaindex" module="jars"/>
  <dependencies>
    <dependency org="{group}" name="{name}" rev="{release}" conf="default->default"/>
    {exclusions}
  </dependencies>
</ivy-module>"""
# Delta's other dependencies are older copies of Spark's own, and break it if they come first.
DELTA_ALONE = r'<exclude org="(?!io\.delta$).*" matcher="regexp"/>'
BUSIEST = (
    "spark-catalyst_", "spark-sql_", "scala-library-", "spark-core_", "spark-sql-api_",
    "spark-common-utils", "hadoop-client-", "scala-reflect-", "jackson-databind-", "parquet-",
    "log4j-core-", "janino-",
)  # fmt: skip


def needed_jars(s3: bool = False) -> list[Path]:
    """Delta's jars, and for S3 Hadoop's connector. METAINDEX_JARS names a folder to use instead."""
    if folder := os.environ.get("METAINDEX_JARS"):
        jars = sorted(Path(folder).absolute().glob("*.jar"))
        if not any("delta-spark" in jar.name for jar in jars):
            raise SetupError(f"METAINDEX_JARS: {folder} holds no delta-spark jar")
        return jars
    spark_line = ".".join(version("pyspark").split(".")[:2])
    jars = _cached(
        "io.delta", f"delta-spark_{spark_line}_2.13", version("delta-spark"), DELTA_ALONE
    )
    if s3:
        hadoop = _spark_jar("hadoop-client-api").stem.rsplit("-", 1)[1]
        jars += _cached("org.apache.hadoop", "hadoop-aws", hadoop)
    return jars


def busiest_jars() -> list[Path]:
    """The JVM searches Spark's 280 jars in turn for each class, so these should come first."""
    folder = Path(_find_spark_home(), "jars")
    return [jar for prefix in BUSIEST for jar in sorted(folder.glob(f"{prefix}*.jar"))]


def _spark_jar(name: str) -> Path:
    return next(Path(_find_spark_home(), "jars").glob(f"{name}-[0-9]*.jar"))


def _cached(group: str, name: str, release: str, exclusions: str = "") -> list[Path]:
    folder = cache_dir() / "jars" / f"{name}-{release}"
    if not folder.is_dir():
        module = MODULE.format(group=group, name=name, release=release, exclusions=exclusions)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.parent / "fetch.lock"):
                if not folder.is_dir():
                    with step(f"Fetching {folder.name} (once)"):
                        _fetch(module, folder)
        except OSError as error:
            raise SetupError(
                f"cannot keep jars in {folder.parent} ({error.strerror}):"
                " set METAINDEX_CACHE to a folder you can write"
            ) from None
    return sorted(folder.glob("*.jar"))


def _fetch(module: str, folder: Path) -> None:
    """The folder appears only once it is complete."""
    mirror = os.environ.get("METAINDEX_MAVEN_MIRROR")
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        work = Path(temporary)
        root = f"root={quoteattr(mirror)}" if mirror else ""
        settings = SETTINGS.format(cache=quoteattr(str(work / "cache")), root=root)
        (work / "settings.xml").write_text(settings, encoding="utf-8")
        (work / "ivy.xml").write_text(module, encoding="utf-8")
        command = [find_java(), "-XX:TieredStopAtLevel=1", "-jar", str(_spark_jar("ivy"))]
        command += ["-settings", "settings.xml", "-ivy", "ivy.xml", "-error"]
        command += ["-retrieve", "jars/[artifact]-[revision](-[classifier]).[ext]"]
        ivy = subprocess.run(command, cwd=work, capture_output=True, check=False)
        if ivy.returncode or not any(work.glob("jars/*.jar")):
            source = "METAINDEX_MAVEN_MIRROR" if mirror else "Maven Central"
            raise SetupError(
                f"could not fetch {folder.name} from {source}: check the network, or set"
                " METAINDEX_MAVEN_MIRROR to a mirror's URL or METAINDEX_JARS to a folder of jars"
            )
        (work / "jars").rename(folder)
