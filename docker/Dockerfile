# One image for the commands, the service, a standalone master or worker, and Spark's pods.
# From the top of the checkout:  docker build -f docker/Dockerfile -t metaindex .
ARG SPARK_VERSION=4.2.0
FROM apache/spark:${SPARK_VERSION} AS spark

FROM python:3.11-slim-bookworm
# Debian keeps only the newest build of a package, so a pinned one would soon vanish.
# pycld2 has no wheel for Linux on ARM, so a compiler is needed there.
# hadolint ignore=DL3008,SC2046
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps tini \
        $([ "$(uname -m)" = x86_64 ] || echo g++) \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 185 --create-home spark

WORKDIR /opt/metaindex
COPY pyproject.toml README.md spark-submit.sh ./
COPY conf conf
COPY jobs jobs
COPY metaindex source/metaindex
# The jars go among Spark's own, so that nothing has to be sent to a node of this image.
RUN cp -r pyproject.toml README.md conf source/ \
    && pip install --no-cache-dir "./source[search,serve]" \
    && ln -s "$(python -c 'import pyspark; print(pyspark.__path__[0])')" /opt/spark \
    && METAINDEX_CACHE=/opt/metaindex/cache python -c \
        'from metaindex.pipeline.spark.jars import needed_jars; needed_jars(s3=True)' \
    && mkdir jars \
    && mv cache/jars/*/*.jar jars/ \
    && ln -s /opt/metaindex/jars/*.jar /opt/spark/jars/ \
    && rm -r cache source \
    && install -d -o spark /work /data /home/spark/.cache
# Spark's own script, which starts the driver and executor pods and passes other commands through.
COPY --from=spark /opt/entrypoint.sh /opt/entrypoint.sh

ENV SPARK_HOME=/opt/spark \
    PATH=/opt/metaindex:/opt/spark/bin:$PATH \
    METAINDEX_JARS=/opt/metaindex/jars \
    METAINDEX_ENVIRONMENT=installed
USER 185
WORKDIR /work
ENTRYPOINT ["/opt/entrypoint.sh"]
CMD ["metaindex", "--help"]
