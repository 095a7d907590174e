"""Shows and records a run on its leader: progress, a JSONL log, TensorBoard events, a profile."""

import collections
import contextlib
import json
import math
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog  # type: ignore[attr-defined]
from tqdm import tqdm

from input_pipeline.errors import log
from simplax.runtime.hosts import is_leader
from simplax.storage.files import open_output
from simplax.training.run.workdir import METRICS, Workdir

T = TypeVar("T")

_STEPS_AHEAD = 4  # Enough to keep the devices busy, and few enough that a signal is answered soon.
_LINE_SECONDS = 30  # Between the lines that stand in for the progress bar in a redirected log.


class Span(NamedTuple):
    """The finished steps that make one line of the log."""

    last_step: int
    learning_rate: float
    metrics: list[dict[str, np.ndarray]]

    @property
    def is_finite(self) -> bool:
        """Whether every step gave numbers."""
        return bool(np.isfinite(jax.tree.leaves(self.metrics)).all())


class Monitor:
    """Follows a run. Every host counts the steps, and only the leader records them.

    Args:
        workdir: Where the logs go.
        step: The step that the run starts from.
        total_steps: The step that it ends at.
        profile_steps: The first step to profile and the one after the last, or nothing.
    """

    def __init__(
        self, workdir: Workdir, step: int, total_steps: int, profile_steps: Sequence[int] = ()
    ) -> None:
        self._workdir, self._step, self._total_steps = workdir, step, total_steps
        self._metrics, self._tensorboard = workdir.local / METRICS, workdir.local / "tensorboard"
        self._profiled = range(*profile_steps) if profile_steps and is_leader() else range(0)
        self._profiling = False
        self._events: EventsWriter | None = None
        self._bar = tqdm(
            desc="training",
            initial=step,
            total=total_steps,
            unit="step",
            smoothing=0.05,
            mininterval=0.5,
            disable=not (is_leader() and sys.stderr.isatty()),
        )
        self._last_line = -math.inf
        self._in_flight: collections.deque[tuple[int, dict[str, jax.Array], Any]] = (
            collections.deque()
        )
        self._finished: list[dict[str, np.ndarray]] = []
        self._since, self._waited = time.perf_counter(), 0.0

    def forget_after(self, step: int) -> None:
        """Drops what a killed run logged beyond its checkpoint, since those steps are run again."""
        with self._writing():
            if self._metrics.exists():
                lines = self._metrics.read_text("utf-8", errors="replace").splitlines(keepends=True)
                with open_output(self._metrics) as stream:
                    stream.writelines(line for line in lines if _step_of(line) <= step)
            # TensorBoard hides the earlier events from this step on.
            self._write_event(Event(step=step + 1, session_log=SessionLog(status=SessionLog.START)))

    def timing(self, batches: Iterable[T]) -> Iterator[T]:
        """Yields the batches, and counts the time spent waiting for each."""
        asked = time.perf_counter()
        for batch in batches:
            self._waited += time.perf_counter() - asked
            self._switch_profiler(self._step in self._profiled)
            yield batch
            asked = time.perf_counter()

    def add_step(self, metrics: dict[str, jax.Array], learning_rate: Any | None) -> None:
        """Counts a step that may still be running. One with a `learning_rate` ends a span."""
        self._step += 1
        self._in_flight.append((self._step, metrics, learning_rate))
        self._bar.update()

    def finished_spans(self, wait: bool) -> Iterator[Span]:
        """Yields each span that has ended. Without `wait`, the newest steps are left running."""
        while len(self._in_flight) > (0 if wait else _STEPS_AHEAD):
            step, metrics, learning_rate = jax.device_get(self._in_flight.popleft())
            self._finished.append(metrics)
            if learning_rate is not None:
                steps, self._finished = self._finished, []
                yield Span(step, float(learning_rate), steps)

    def record_steps(self, span: Span) -> None:
        """Records and shows the means of a span."""
        step, learning_rate, steps = span
        seconds = time.perf_counter() - self._since
        values = {name: float(np.mean([one[name] for one in steps])) for name in steps[0]}
        speed = values.pop("tokens") * len(steps) / seconds
        self._show(step, f"loss {values['loss']:.3f}, {speed:,.0f} tokens/s")
        pace = {"tokens_per_second": speed, "input_wait": self._waited / seconds}
        self._record("train", step, {**values, "learning_rate": learning_rate, **pace})

    def add_validation(self, step: int, scores: dict[str, float], is_best: bool) -> None:
        """Records and shows the scores of a validation."""
        self._record("valid", step, scores)
        mark = " (best)" if is_best else ""
        with tqdm.external_write_mode(file=sys.stderr):
            log.info("step %d: validation %s%s", step, format_scores(scores), mark)

    def close(self) -> None:
        """Ends the profile, the progress bar and the file of events."""
        self._switch_profiler(False)
        self._bar.close()
        if self._events:
            self._events.close()

    def _show(self, step: int, summary: str) -> None:
        if not self._bar.disable:
            self._bar.set_postfix_str(summary, refresh=False)
        elif time.monotonic() - self._last_line >= _LINE_SECONDS:
            log.info("step %d of %d: %s", step, self._total_steps, summary)
            self._last_line = time.monotonic()

    def _switch_profiler(self, on: bool) -> None:
        if on == self._profiling:
            return
        jax.block_until_ready(list(self._in_flight))
        if on:
            jax.profiler.start_trace(self._tensorboard)
        else:
            jax.profiler.stop_trace()
        self._profiling = on

    def _record(self, split: str, step: int, values: dict[str, float]) -> None:
        event = Event(step=step)
        for name, value in values.items():
            event.summary.value.add(tag=f"{split}/{name}", simple_value=value)
        with self._writing():
            with self._metrics.open("a", encoding="utf-8") as stream:
                print(json.dumps({"split": split, "step": step, **values}), file=stream)
            self._write_event(event)
        self._since, self._waited = time.perf_counter(), 0.0

    def _write_event(self, event: Event) -> None:
        # Not SummaryWriter: a full disk kills its thread, and then its queue blocks for ever.
        if self._events is None:
            self._tensorboard.mkdir(exist_ok=True)
            self._events = EventsWriter(str(self._tensorboard / "events"))
        event.wall_time = time.time()
        self._events.write_event(event)
        self._events.flush()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        self._workdir.check_lock()
        try:
            yield
        except OSError as error:
            raise OSError(
                f"cannot write the logs in {self._workdir.local}: {error.strerror}; "
                "checkpoints are kept"
            ) from error


def format_scores(scores: dict[str, float]) -> str:
    """Returns validation scores as text, such as "loss 1.234, sari 38.10"."""
    return ", ".join(
        f"{name} {value:.3f}" if name == "loss" else f"{name} {value:.2f}"
        for name, value in scores.items()
    )


def _step_of(line: str) -> float:
    try:
        return json.loads(line)["step"]
    except (ValueError, KeyError, TypeError):  # A kill can leave half a line.
        return math.inf
