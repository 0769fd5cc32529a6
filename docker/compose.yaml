# A standalone master and workers on one machine. From the top of the checkout:
#
#   docker compose -f docker/compose.yaml up --build --detach
#   docker compose -f docker/compose.yaml run --rm submit ingest -w /work/w /data
#
# Once the workspace has a model, and docker/tokens has a name and a token on each line:
#
#   docker compose -f docker/compose.yaml up --detach serve
name: metaindex

x-node: &node
  image: metaindex:latest
  init: true
  volumes:
    - work:/work
    - cache:/home/spark/.cache
    - ${METAINDEX_DATA:-../data}:/data:ro

services:
  master:
    <<: *node
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command: [spark-class, org.apache.spark.deploy.master.Master, --host, master]
    ports:
      # Spark's page has no password, so only this machine may open it.
      - 127.0.0.1:8080:8080
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/master/7077"]
      interval: 3s
      retries: 20

  worker:
    <<: *node
    command:
      - spark-class
      - org.apache.spark.deploy.worker.Worker
      - spark://master:7077
      - --cores=${WORKER_CORES:-2}
      - --memory=4g
      - --work-dir=/tmp/worker
    environment:
      # A finished job's files are removed after an hour.
      SPARK_WORKER_OPTS: -Dspark.worker.cleanup.enabled=true -Dspark.worker.cleanup.appDataTtl=3600
    depends_on:
      master:
        condition: service_healthy
    deploy:
      replicas: ${WORKERS:-2}

  submit:
    <<: *node
    profiles: [submit]
    # Executors call the driver back, and a one-off container is known only by its address.
    entrypoint:
      - bash
      - -c
      - exec spark-submit.sh --conf "spark.driver.host=$$(hostname -i)" "$$@"
      - submit
    environment:
      METAINDEX_MASTER: spark://master:7077
    depends_on: [worker]

  serve:
    <<: *node
    profiles: [serve]
    command: [metaindex, serve, -w, /work/w, --host, 0.0.0.0, --tokens, /run/secrets/tokens]
    secrets: [tokens]
    ports:
      # Plain HTTP, so only this machine, or a proxy on it, may open it.
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/health').raise_for_status()"]
      start_period: 10m
    stop_grace_period: 30s
    restart: unless-stopped

secrets:
  tokens:
    # The container's user, 185, must be able to read it.
    file: ${METAINDEX_TOKENS:-tokens}

volumes:
  work:
  cache:
