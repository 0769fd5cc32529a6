"""A progress bar that follows a Spark job's tasks."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from metaindex.pipeline.spark.session import spark_session
from metaindex.progress import step

POLL_SECONDS = 0.5


@contextmanager
def spark_step(title: str, total: int) -> Iterator[None]:
    """Shows the finished share of this thread's running Spark tasks, as a part of `total`."""
    context = spark_session().sparkContext
    tracker, group, stop = context.statusTracker(), uuid.uuid4().hex, threading.Event()

    def finished_share() -> float:
        jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(group)))
        stages = [s for job in jobs for s in map(tracker.getStageInfo, job.stageIds) if s]
        return sum(s.numCompletedTasks for s in stages) / (sum(s.numTasks for s in stages) or 1)

    with step(title, total) as advance:

        def follow() -> None:
            while not stop.wait(POLL_SECONDS):
                advance(int(total * finished_share()))

        context.setLocalProperty("spark.jobGroup.id", group)
        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield
        finally:
            stop.set()
            follower.join()
            context.setLocalProperty("spark.jobGroup.id", None)  # type: ignore[arg-type]
