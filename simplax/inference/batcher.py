"""Shares one model among many callers, and joins their sentences into batches."""

from __future__ import annotations

import collections
import dataclasses
import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, Self

from input_pipeline.documents.passages import Passage
from input_pipeline.encoding.examples import CONTEXT_SENTENCES
from simplax.inference.results import Result, SentenceResult

_ROUND_SIZE = 16  # Sentences, unless a batch size is named. A longer round keeps callers waiting.
_GATHER_SHARE = 0.1  # Of a round's time: how long the next one may wait for the same callers.
# A sound sentence at each cut, from 10 to 60 words. Each is under a third longer than the last,
# so no padded width is missed.
_WARM_UP_TEXT = (
    "The council will soon repair the road outside your home| on Mill Lane|, starting early next "
    "week|, and the work will last| for about three days in all| unless the weather is too wet or "
    "cold|, in which case we will write to you again soon| with a new date and the name of a "
    "person who you can call"
)


class Batcher:
    """Runs a model in a thread of its own, for any number of other threads or coroutines.

    The model works in rounds. A round takes one sentence from each request in turn, and little
    more from a long one than the shortest has left, so a document does not hold up a short
    request. Only requests with equal options share a round. A sentence keeps its context and
    marks, and so gets the same text as alone.

    Args:
        rewrite: A model's method of that name.
        batch_size: How many sentences are decoded together, which is half a round. None leaves
            it to the model.
        warm_up: Whether to compile for sentences of up to 60 words, whenever no request waits.
        **defaults: Options for every request, such as `beam`.

    Attributes:
        warm: Done once the warm-up is. It holds the error if the model cannot run.

    Example:
        with Batcher(model.rewrite) as batcher, ThreadPoolExecutor(16) as pool:
            plain = list(pool.map(partial(simplify_document, batcher.rewrite), letters))
    """

    def __init__(
        self,
        rewrite: Callable[..., Iterable[Result]],
        batch_size: int | None = None,
        warm_up: bool = False,
        **defaults: Any,
    ) -> None:
        self._rewrite, self._defaults = rewrite, {**defaults, "batch_size": batch_size}
        self._round_size = 2 * batch_size if batch_size else _ROUND_SIZE
        self._requests: list[_Request] = []
        self._changed = threading.Condition()
        self._is_closed = False
        self._warm_ups = collections.deque(_warm_up_rounds(self._round_size) if warm_up else ())
        self.warm: Future[None] = Future()
        if not warm_up:
            self.warm.set_result(None)
        self._thread = threading.Thread(target=self._work, name="simplax-batcher", daemon=True)
        self._thread.start()

    def submit(
        self, passages: Iterable[Passage], start: int = 0, **options: Any
    ) -> list[Future[SentenceResult]]:
        """Queues the passages, and returns one future for each of their sentences, in order.

        Cancelling a future takes its sentence out of the queue.

        Args:
            passages: What to rewrite.
            start: How many of their first sentences to pass over.
            **options: For the model's `rewrite`.

        Raises:
            RuntimeError: If the batcher is closed.
        """
        tasks = [
            _Task(passage, index, Future())
            for passage in passages
            for index in range(len(passage.sentences))
        ][start:]
        with self._changed:
            if self._is_closed:
                raise RuntimeError("the batcher is closed")
            if tasks:
                self._requests.append(_Request(collections.deque(tasks), options))
                self._changed.notify()
        return [task.future for task in tasks]

    def rewrite(self, passages: Iterable[Passage], **options: Any) -> Iterator[Result]:
        """As `Simplifier.rewrite`, but it reads all of the passages first."""
        passages = list(passages)
        futures = self.submit(passages, **options)
        try:
            yield from passage_results(passages, (future.result() for future in futures))
        finally:
            for future in futures:
                future.cancel()

    def close(self) -> None:
        """Finishes the sentences that are queued, and stops the thread."""
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._requests or self._warm_ups or self._is_closed)
                if self._is_closed and not self._requests:
                    return
            if self._requests:
                self._run_round()
            else:
                self._warm_up()

    def _run_round(self) -> None:
        with self._changed:
            options = self._requests[0].options
            tasks = self._take_turns(options)
        start = time.monotonic()
        outcomes = self._outcomes(tasks, options) if tasks else []
        with self._changed:
            expected = min(self._waiting() + len(tasks), self._round_size)
        for task, outcome in zip(tasks, outcomes, strict=True):
            if isinstance(outcome, Exception):
                task.future.set_exception(outcome)
            else:
                task.future.set_result(outcome)
        # Callers who were just answered tend to ask again, and the first would get a round alone.
        if len(tasks) > 1:
            patience = _GATHER_SHARE * (time.monotonic() - start)
            with self._changed:
                self._changed.wait_for(
                    lambda: self._is_closed or self._waiting() >= expected, min(patience, 0.1)
                )

    def _waiting(self) -> int:
        return sum(len(request.tasks) for request in self._requests)

    def _take_turns(self, options: dict[str, Any]) -> list[_Task]:
        """Takes a sentence from each request in turn. One that is served goes to the back."""
        taken: list[_Task] = []
        turns = collections.deque(one for one in self._requests if one.options == options)
        shortest = min(len(request.tasks) for request in self._requests)
        share = min(max(shortest, self._round_size // 4 - 1), self._round_size // 2)
        given: collections.Counter[_Request] = collections.Counter()
        while turns and len(taken) < self._round_size:
            request = turns.popleft()
            task = request.tasks.popleft()
            if task.future.set_running_or_notify_cancel():
                taken.append(task)
                given[request] += 1
            self._requests.remove(request)
            if request.tasks:
                self._requests.append(request)
                if given[request] < share:
                    turns.append(request)
        return taken

    def _outcomes(
        self, tasks: Sequence[_Task], options: dict[str, Any]
    ) -> list[SentenceResult | Exception]:
        """If a round fails, each sentence runs alone, so that no caller gets another's error."""
        try:
            excerpts = [Excerpt.of_sentence(task.passage, task.place) for task in tasks]
            results = self._rewrite(excerpts, **self._defaults | options)
            return [result.sentences[0] for result in results]
        except Exception as error:
            if len(tasks) == 1:
                return [error]
        return [self._outcomes([task], options)[0] for task in tasks]

    def _warm_up(self) -> None:
        try:
            list(self._rewrite(self._warm_ups.popleft(), **self._defaults))
        except Exception as error:
            self._warm_ups.clear()
            self.warm.set_exception(error)
        else:
            if not self._warm_ups:
                self.warm.set_result(None)


def passage_results(
    passages: Iterable[Passage], sentences: Iterable[SentenceResult]
) -> Iterator[Result]:
    """Puts the results of `Batcher.submit` back into their passages."""
    remaining = iter(sentences)
    for passage in passages:
        own = list(itertools.islice(remaining, len(passage.sentences)))
        yield Result(passage.join(one.source for one in own), passage.fill(own), own, passage)


class _Task(NamedTuple):
    passage: Passage
    place: int
    future: Future[SentenceResult]


@dataclasses.dataclass(eq=False)
class _Request:
    tasks: collections.deque[_Task]
    options: dict[str, Any]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Excerpt(Passage):
    """One sentence of a passage, so that a long paragraph can be spread over many rounds.

    Attributes:
        whole: The passage.
        place: The sentence's index in it.
    """

    whole: Passage
    place: int

    @classmethod
    def of_sentence(cls, whole: Passage, place: int) -> Excerpt:
        """The sentence, with the context and the graph that it has in `whole`."""
        earlier = whole.sentences[max(place - CONTEXT_SENTENCES, 0) : place]
        later = whole.sentences[place + 1 : place + 1 + CONTEXT_SENTENCES]
        return cls(
            whole.line,
            [whole.sentences[place]],
            before=[*whole.before, *(sentence.words for sentence in earlier)],
            after=[*(sentence.words for sentence in later), *whole.after],
            graphs=[whole.graphs[place]] if whole.graphs else None,
            whole=whole,
            place=place,
        )

    def veto(self, index: int, output: str) -> str | None:
        """As for `Passage`. The whole passage decides, since it knows the marks."""
        return self.whole.veto(self.place, output)


def _warm_up_rounds(round_size: int) -> Iterator[list[Passage]]:
    """A model compiles for each padded width: with one row, with a few, and with a full batch."""
    for count in (1, 2, round_size // 2) if round_size > _ROUND_SIZE else (1, 2):
        for text in itertools.accumulate(_WARM_UP_TEXT.split("|")):
            yield [Passage.of(f"{text}.", 1)] * count
