"""Runs the model for requests. Most of a small run's cost is fixed, so they share runs."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TypeVar

from metaindex.formats.citations.record import Citation
from metaindex.formats.results.suggestions import Suggestion
from metaindex.model.suggesting import RECORDS_AT_ONCE, Suggester
from metaindex.serve import limits
from metaindex.serve.metrics import Metrics

# A request with more text than this would hold up those that share its run.
SHARED_CHARACTERS, SHARED_CITATIONS = 100_000, 32
# The longest that a run waits for callers who are expected back.
GATHER_SECONDS = 0.004

Result = TypeVar("Result")


class _Waiting(NamedTuple):
    citations: Sequence[Citation]
    answer: "asyncio.Future[list[Suggestion]]"


class Batcher:
    """To be called from one event loop."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._shared_thread = ThreadPoolExecutor(1)
        self._long_threads = ThreadPoolExecutor(limits.LONG_JOBS)
        self._waiting: dict[Suggester, list[_Waiting]] = {}
        self._running: asyncio.Task[None] | None = None
        # How many callers there were during the last run.
        self._expected, self._all_here = 1, asyncio.Event()

    async def long_job(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._long_threads, work)

    async def suggest(
        self, suggester: Suggester, citations: Sequence[Citation]
    ) -> list[Suggestion]:
        self._metrics.citations.inc(len(citations))
        if not _is_quick(suggester, citations):
            self._metrics.passes.inc()
            return await self.long_job(lambda: list(suggester.stream(citations)))
        request = _Waiting(citations, asyncio.get_running_loop().create_future())
        self._waiting.setdefault(suggester, []).append(request)
        if self._waiting_count() >= self._expected:
            self._all_here.set()
        if not self._running or self._running.done():
            self._running = asyncio.create_task(self._run_while_wanted())
        return await request.answer

    def _waiting_count(self) -> int:
        return sum(map(len, self._waiting.values()))

    async def _run_while_wanted(self) -> None:
        while self._waiting:
            # Callers who have just been answered are about to ask again. A lone one never waits.
            if self._waiting_count() < self._expected:
                self._all_here.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._all_here.wait(), GATHER_SECONDS)
            gathered, self._waiting = self._waiting, {}
            for suggester, requests in gathered.items():
                await self._run(suggester, requests)
            self._expected = sum(map(len, gathered.values())) + self._waiting_count()

    async def _run(self, suggester: Suggester, requests: list[_Waiting]) -> None:
        self._metrics.passes.inc()
        citations = [citation for request in requests for citation in request.citations]
        run = asyncio.wrap_future(self._shared_thread.submit(suggester.suggest, citations))
        await asyncio.wait([run])
        found = iter(() if run.exception() else run.result())
        for own, answer in requests:
            suggestions = list(islice(found, len(own)))
            if answer.cancelled():
                continue
            if error := run.exception():
                answer.set_exception(error)
            else:
                answer.set_result(suggestions)


def _is_quick(suggester: Suggester, citations: Sequence[Citation]) -> bool:
    """A suggester that takes small batches is one that gives reasons."""
    return (
        suggester.batch_size == RECORDS_AT_ONCE
        and len(citations) <= SHARED_CITATIONS
        and sum(len(c.title) + len(c.abstract) for c in citations) <= SHARED_CHARACTERS
    )
