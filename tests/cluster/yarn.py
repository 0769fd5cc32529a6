"""Hadoop's own mini-cluster, YARN and HDFS, on loopback."""

import shutil
import subprocess
from pathlib import Path

from metaindex.cache import cache_dir
from metaindex.conf_files import conf_path
from metaindex.pipeline.spark.jars import maven_jars, spark_home
from metaindex.pipeline.spark.java import find_java
from tests.cluster import HOST, SHORT_LIVED_JVM, Cluster, wait_for

IN_SPARK = '<exclude module="hadoop-client-(api|runtime)" matcher="regexp"/>'
# The mini-cluster uses the last two without declaring them.
LIBRARIES = [
    ("org.apache.hadoop", "hadoop-client-minicluster", "3.5.0", IN_SPARK),
    ("org.bouncycastle", "bcpkix-jdk18on", "1.78.1"),
    ("org.junit.jupiter", "junit-jupiter-api", "5.13.3"),
]
HADOOP_SETTINGS = {
    "yarn.resourcemanager.bind-host": HOST,
    "yarn.nodemanager.bind-host": HOST,
    "yarn.nodemanager.collector-service.address": f"{HOST}:0",
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
    "yarn.minicluster.yarn.nodemanager.resource.memory-mb": 8192,
    "yarn.scheduler.minimum-allocation-mb": 128,
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": 100,
    "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
    "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
    "yarn.nodemanager.env-whitelist": "PATH,LANG,JAVA_HOME,SPARK_LOCAL_IP,METAINDEX_NODE_PYTHON",
}
SETTINGS = f"""
spark.executor.instances 2
spark.executor.cores 1
spark.executor.memoryOverhead 1g
spark.driver.memoryOverhead 1g
spark.yarn.am.extraJavaOptions {SHORT_LIVED_JVM}
spark.yarn.jars local:{spark_home()}/jars/*
spark.yarn.report.interval 300ms
"""


def hadoop_jars():
    return [jar for library in LIBRARIES for jar in maven_jars(*library)]


def is_installed():
    """The tests fetch nothing themselves. Running a Java source file needs a JDK."""
    fetched = [cache_dir() / "jars" / f"{name}-{release}" for _, name, release, *_ in LIBRARIES]
    return all(folder.is_dir() for folder in fetched) and bool(shutil.which("javac"))


class Yarn(Cluster):
    master = "yarn"

    def start(self):
        (site := self.folder / "hadoop-conf" / "core-site.xml").parent.mkdir()
        self.driver_variables["HADOOP_CONF_DIR"] = str(site.parent)
        self.configure(SETTINGS)
        path = ":".join(map(str, [*hadoop_jars(), spark_home() / "jars/*"]))
        java = Path(find_java()).resolve()
        self.java = [java, *SHORT_LIVED_JVM.split(), "-cp", f"{site.parent}:{path}"]
        command = [*self.java, "--add-opens=java.base/java.lang=ALL-UNNAMED"]
        # With no native library, YARN runs chmod for each file that it unpacks.
        command.append("-Djdk.lang.Process.launchMechanism=VFORK")
        command.append(f"-Dlog4j2.configurationFile={conf_path('log4j2.properties')}")
        command += [f"-Djava.io.tmpdir={self.folder}", Path(__file__).with_name("MiniHadoop.java")]
        command += [site, *(f"{key}={value}" for key, value in HADOOP_SETTINGS.items())]
        variables = {
            "METAINDEX_NODE_PYTHON": str(self.node_python),
            "JAVA_HOME": str(java.parents[1]),
        }
        self.hadoop = self.spawn_node("hadoop", command, **variables)
        wait_for(lambda: site.exists() or self.hadoop.poll(), "Hadoop")
        assert site.exists(), self.log("hadoop")[-4000:]
        # Each service's defaults outrank core-site.xml, and only its own file outranks them.
        for service in ("hdfs", "yarn"):
            shutil.copy(site, site.with_name(f"{service}-site.xml"))

    def hdfs(self, *arguments):
        """Runs `hadoop fs`."""
        command = [*self.java, "org.apache.hadoop.fs.FsShell", *map(str, arguments)]
        subprocess.run(command, env=self.environment, check=True)

    def container_logs(self):
        found = sorted(self.folder.glob("**/application_*/container_*/std*"))
        return "\n".join(f"{log}\n{log.read_text()[-4000:]}" for log in found)
