"""Reads s3a:// with no JVM, where the keys and the server are known without asking Hadoop."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pyarrow.fs import S3FileSystem

from metaindex.conf_files import read_settings

PREFIX = "spark.hadoop.fs.s3a."
# With any of these, Hadoop may have been told of another server or identity.
HADOOP_VARIABLES = ("PYSPARK_GATEWAY_PORT", "HADOOP_CONF_DIR", "SPARK_CONF_DIR", "SPARK_HOME")
PLAIN_PROVIDERS = ("SimpleAWSCredentialsProvider", "TemporaryAWSCredentialsProvider")
CONNECTING = {"access.key", "secret.key", "session.token", "aws.credentials.provider"}
CONNECTING |= {"endpoint", "endpoint.region", "path.style.access", "connection.ssl.enabled"}


class Access(NamedTuple):
    key: str
    secret: str
    token: str | None
    endpoint: str | None
    region: str | None
    # Whether Hadoop is told more than how to connect, such as to encrypt what it writes.
    has_other_settings: bool = False

    def __repr__(self) -> str:
        return "Access(...)"

    @cache  # noqa: B019 (a process has one identity)
    def file_system(self) -> S3FileSystem:
        return S3FileSystem(
            access_key=self.key,
            secret_key=self.secret,
            session_token=self.token,
            endpoint_override=self.endpoint,
            region=self.region,
        )

    def delta_options(self) -> dict[str, str]:
        options = {
            "aws_access_key_id": self.key,
            "aws_secret_access_key": self.secret,
            "aws_session_token": self.token,
            "aws_endpoint": self.endpoint,
            "aws_region": self.region,
            "aws_allow_http": "true",
        }
        return {name: value for name, value in options.items() if value}


def direct_access(uri: str) -> Access | None:
    """None where Spark must be asked, or is running anyway."""
    context = getattr(sys.modules.get("pyspark"), "SparkContext", None)
    has_spark = getattr(context, "_gateway", None) or any(map(os.environ.get, HADOOP_VARIABLES))
    if not uri.startswith("s3a://") or has_spark:
        return None
    chosen = os.environ.get("METAINDEX_SPARK_CONF")
    settings = read_settings(Path(chosen)) if chosen else {}
    given = {k.removeprefix(PREFIX): v for k, v in settings.items() if k.startswith(PREFIX)}
    provider = given.get("aws.credentials.provider", PLAIN_PROVIDERS[0])
    if not provider.endswith(PLAIN_PROVIDERS) or any(k.startswith("bucket.") for k in given):
        return None
    key, secret, token = map(given.get, ("access.key", "secret.key", "session.token"))
    if not key:
        names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
        key, secret, token = map(os.environ.get, names)
    endpoint = given.get("endpoint")
    if endpoint and "://" not in endpoint:
        is_plain = given.get("connection.ssl.enabled") == "false"
        endpoint = f"{'http' if is_plain else 'https'}://{endpoint}"
    region = given.get("endpoint.region") or os.environ.get("AWS_REGION")
    if not (key and secret and region):
        return None
    return Access(key, secret, token, endpoint, region, bool(given.keys() - CONNECTING))
