"""The service's Prometheus metrics. No label holds anything that a caller wrote."""

from prometheus_client import CollectorRegistry, Counter, Histogram, Info, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"metaindex_{name}", meaning, labels, registry=registry)

        self._requests = counter("requests", "Requests answered", "route", "status")
        self._seconds = Histogram(
            "metaindex_request_seconds", "Time to answer", ["route"], registry=registry
        )
        self.citations = counter("citations", "Citations that were given suggestions")
        self.passes = counter("passes", "Runs of the model, each for one or more requests")
        self.decisions = counter("decisions", "Reviewers' decisions saved", "verdict")
        self.failures = counter("background_failures", "Failed tries at a standing task", "task")
        self.model = Info("metaindex_model", "The model in use", registry=registry)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)
