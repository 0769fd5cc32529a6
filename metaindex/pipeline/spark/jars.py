"""Fetches the jars that Spark lacks, once, with the Ivy that Spark ships."""

import os
import subprocess
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import quoteattr

import pyspark
from filelock import FileLock

from metaindex.cache import cache_dir, writing_cache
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


def spark_home() -> Path:
    return Path(os.environ.get("SPARK_HOME") or pyspark.__path__[0])


def needed_jars(s3: bool = False) -> list[Path]:
    """Delta's jars, and for S3 Hadoop's connector. METAINDEX_JARS names a folder to use instead."""
    if folder := os.environ.get("METAINDEX_JARS"):
        jars = sorted(Path(folder).absolute().glob("*.jar"))
        if not any("delta-spark" in jar.name for jar in jars):
            raise SetupError(f"METAINDEX_JARS: {folder} holds no delta-spark jar")
        return jars
    delta = f"delta-spark_{version('pyspark').rpartition('.')[0]}_2.13"
    jars = maven_jars("io.delta", delta, version("delta-spark"), DELTA_ALONE)
    if s3:
        hadoop = _spark_jar("hadoop-client-api").stem.rsplit("-", 1)[1]
        jars += maven_jars("org.apache.hadoop", "hadoop-aws", hadoop)
    return jars


def _spark_jar(name: str) -> Path:
    return next(spark_home().glob(f"jars/{name}-[0-9]*.jar"))


def maven_jars(group: str, name: str, release: str, exclusions: str = "") -> list[Path]:
    """A library and those that it depends on."""
    folder = cache_dir() / "jars" / f"{name}-{release}"
    if not folder.is_dir():
        module = MODULE.format(group=group, name=name, release=release, exclusions=exclusions)
        with writing_cache(folder.parent), FileLock(folder.parent / "fetch.lock"):
            if not folder.is_dir():
                _fetch(module, folder)
    return sorted(folder.glob("*.jar"))


def _fetch(module: str, folder: Path) -> None:
    """The folder appears only once it is complete."""
    mirror = os.environ.get("METAINDEX_MAVEN_MIRROR")
    with step(f"Fetching {folder.name} (once)"), TemporaryDirectory(dir=folder.parent) as temporary:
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
