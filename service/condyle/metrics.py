"""What this process counts for Prometheus. No label holds anything from an image's header."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_BUCKETS_S = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.associations = self._counter("associations", "DICOM associations", "outcome")
        self.objects = self._counter("objects", "DICOM objects received", "outcome")
        self.results = self._counter("results", "Results", "pipeline", "status", "label")
        self.attempts = self._counter("job_attempts", "Attempts at jobs", "queue", "outcome")
        self.deliveries = self._counter("deliveries", "Attempts to send", "destination", "outcome")
        self.stage_seconds = Histogram(
            "condyle_stage_seconds",
            "Time spent in each stage: receive, wait, analyse, deliver",
            ("stage", "queue"),
            buckets=_BUCKETS_S,
            registry=self.registry,
        )
        self.workers_ready = Gauge(
            "condyle_workers_ready",
            "Worker processes whose models are warm, by the device that they run on",
            ("queue", "device"),
            registry=self.registry,
        )
        # Prometheus sees no increase in a series whose first sample is already above zero.
        self.objects.labels("refused")
        for outcome in ("unknown_sender", "too_many", "tls_failed"):
            self.associations.labels(outcome)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"condyle_{name}", meaning, labels, registry=self.registry)
