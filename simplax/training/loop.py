"""The training loop: step, log, validate, export the best model, checkpoint."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh

from input_pipeline.errors import InputError, log
from input_pipeline.readers.lines import PathLike
from simplax.config.settings import Settings
from simplax.models.t5.lora import merged
from simplax.models.task import Task, Trains
from simplax.runtime.hosts import on_any_host, on_leader
from simplax.runtime.mesh import from_own_rows, make_mesh, own_rows, to_host
from simplax.runtime.params import Params
from simplax.runtime.precision import matmul_precision
from simplax.runtime.signals import catching_signals, sigterm_interrupts
from simplax.storage.model_folder import find_model
from simplax.training.lookahead import ready_steps
from simplax.training.optimizers import fit_warmup, make_optimizer, make_schedule
from simplax.training.run.checkpoints import Checkpoints
from simplax.training.run.monitor import Monitor, format_scores
from simplax.training.run.record import describe_run
from simplax.training.run.workdir import CHECKPOINTS, MODEL, Workdir
from simplax.training.step import Trainer

S = TypeVar("S", bound=Settings)

# Hosts must stop at the same step, and asking each other at every one would stall the devices.
_AGREE_EVERY = 10


@dataclasses.dataclass
class Progress:
    """What a checkpoint holds beside the arrays.

    Attributes:
        best_step: The step of the model in the workdir.
        best_scores: That model's validation scores. They are empty until there is a model.
        first_scores: The scores of the model that fine-tuning started from.
        validations_since_best: What `train.patience` counts.
    """

    best_step: int = 0
    best_scores: dict[str, float] = dataclasses.field(default_factory=dict)
    first_scores: dict[str, float] = dataclasses.field(default_factory=dict)
    validations_since_best: int = 0

    @classmethod
    def from_notes(cls, notes: dict[str, Any]) -> "Progress":
        """Reads a checkpoint's notes. Older ones also have `best_merit`, which the scores give."""
        return cls(**{field.name: notes[field.name] for field in dataclasses.fields(cls)})


def train(make_task: Callable[[S], Task], settings: S, path: PathLike) -> Progress:
    """Trains a model, or resumes its run, and leaves the best one in the workdir's `model/`.

    Args:
        make_task: Builds the task from the settings. It is called once the workdir is held.
        settings: The run's settings.
        path: The workdir, which may be in a bucket.

    Returns:
        The best model's step and scores.

    Raises:
        InputError: The settings do not fit the devices, the data or the run in the workdir.
        FloatingPointError: The loss became NaN. The state from before that step is saved.
        KeyboardInterrupt: Ctrl-C or SIGTERM came. Whatever was trained is saved.
        OSError: The workdir cannot be read or written, or another run has taken it over.
    """
    # The mesh and the workdir can refuse the settings, so they come before the data is prepared.
    mesh = make_mesh(settings.mesh)
    with sigterm_interrupts(), Workdir.open(path, settings) as workdir:
        task = make_task(settings)
        on_leader(lambda: workdir.check_data(task.fingerprint))
        folder, keep = f"{workdir.url}/{CHECKPOINTS}", settings.train.keep_checkpoints
        with (
            jax.default_matmul_precision(matmul_precision(settings.train.compute_dtype)),
            contextlib.closing(Checkpoints(folder, keep, workdir.check_lock)) as checkpoints,
        ):
            return _Run(task, settings, mesh, workdir, checkpoints).finish()


class _Run:
    """A run from its last checkpoint on. Every host goes through the same calls."""

    def __init__(
        self, task: Task, settings: Settings, mesh: Mesh, workdir: Workdir, checkpoints: Checkpoints
    ) -> None:
        self._task, self._settings, self._mesh = task, settings, mesh
        self._workdir, self._checkpoints = workdir, checkpoints
        self._stages = task.stages()
        self._total_steps = sum(stage.steps for stage in self._stages)
        fitted = fit_warmup(settings.optimizer, self._total_steps)
        self._warmup_steps = fitted.warmup_steps
        self._schedule = make_schedule(fitted, self._total_steps)
        self._trainer = Trainer(task, make_optimizer(fitted, self._schedule), mesh, settings)
        self._frozen = self._trainer.place(task.frozen)
        checkpoint = checkpoints.restore(self._trainer.abstract_state)
        self._is_resumed = checkpoint is not None
        if checkpoint:
            self._state, self._progress = checkpoint.state, Progress.from_notes(checkpoint.notes)
        else:
            self._state, self._progress = self._trainer.initial_state(), Progress()
        self._step = int(self._state.step)

    def finish(self) -> Progress:
        workdir = self._workdir
        if self._step >= self._total_steps or self._out_of_patience():
            on_leader(lambda: workdir.check_unchanged(self._settings))
            self._export_if_missing()
            log.info("the run in %s has already finished, at step %d", workdir.url, self._step)
        else:
            with catching_signals() as interrupted:
                self._train(interrupted.is_set)
                self._checkpoints.wait()
        if not self._progress.best_scores:
            raise InputError(f"no validation gave a usable score, so {workdir.url} has no model")
        return self._progress

    def _train(self, interrupted: Callable[[], bool]) -> None:
        plan = self._settings.train
        settings_changed = on_leader(self._announce)
        self._export_if_missing()
        if not on_leader(self._workdir.has_model):  # Someone may have moved it away.
            self._progress.best_scores = {}
        elif settings_changed:
            self._rescore_best()
        monitor = Monitor(self._workdir, self._step, self._total_steps, plan.profile_steps)
        steps = ready_steps(self._trainer, self._frozen, self._remaining_batches())
        with contextlib.closing(monitor), contextlib.closing(steps):
            on_leader(lambda: monitor.forget_after(self._step if self._is_resumed else -1))
            if plan.init_from and not self._is_resumed:
                self._validate(monitor)
            for compiled, batch in monitor.timing(steps):
                step = compiled.result()
                self._state, metrics = step(self._state, self._frozen, batch, np.int32(self._step))
                self._step += 1
                self._after_step(monitor, metrics, interrupted)
                if self._out_of_patience():
                    log.info("stopping early: no new best in %d validations", plan.patience)
                    break
        on_leader(self._workdir.publish)

    def _announce(self) -> bool:
        """Records and says what is about to be trained. Returns whether a new leg starts here."""
        settings, workdir, total = self._settings, self._workdir, self._total_steps
        in_force = {
            "warmup_steps": self._warmup_steps,
            "matmul_precision": matmul_precision(settings.train.compute_dtype),
        }
        record = describe_run(
            settings, self._task.fingerprint, self._step, in_force, workdir.earlier
        )
        workdir.write_record(record)
        size = sum(array.size for array in jax.tree.leaves(self._state.params))
        devices = self._mesh.size
        log.info(f"{size:,} parameters, {devices} device(s), from step {self._step} of {total}")
        if self._warmup_steps != settings.optimizer.warmup_steps:
            log.warning(
                f"a run of {total} steps would end inside its warm-up of "
                f"{settings.optimizer.warmup_steps}, so the warm-up is cut to {self._warmup_steps}"
            )
        return record["from_step"] == self._step > 0

    def _remaining_batches(self) -> Iterator[tuple[Trains, Any]]:
        @functools.cache
        def mine(rows: int) -> list[int]:
            return own_rows(rows, self._mesh, self._settings.train.accumulate)

        done = self._step
        for stage in self._stages:
            if done < stage.steps:
                for batch in stage.batches(range(done, stage.steps), mine):
                    yield stage.trains, from_own_rows(batch, self._mesh)
            done = max(done - stage.steps, 0)

    def _after_step(
        self, monitor: Monitor, metrics: dict[str, jax.Array], interrupted: Callable[[], bool]
    ) -> None:
        step, plan = self._step, self._settings.train
        is_last = step == self._total_steps
        may_stop = jax.process_count() == 1 or step % _AGREE_EVERY == 0
        stops = may_stop and on_any_host(interrupted())
        validates = is_last or step % (plan.eval_every or self._task.steps_per_epoch) == 0
        saves = stops or validates or step % plan.checkpoint_every == 0
        is_logged = saves or step % plan.log_every == 0
        monitor.add_step(metrics, self._schedule(step - 1) if is_logged else None)
        for steps in monitor.finished_spans(wait=saves):
            if not steps.is_finite:
                self._stop_diverged()
            on_leader(functools.partial(monitor.record_steps, steps))
        if validates:
            self._validate(monitor)
        if saves:
            self._save()
        if stops and not is_last:
            self._checkpoints.wait()
            log.info("saved step %d; run the same command to resume", step)
            raise KeyboardInterrupt

    def _stop_diverged(self) -> NoReturn:
        self._save()
        self._checkpoints.wait()
        raise FloatingPointError(
            f"the loss is not a number at step {int(self._state.step) + 1}; the state before it is "
            "saved. Try a lower config.optimizer.learning_rate"
        )

    def _save(self) -> None:
        on_leader(self._workdir.publish)  # First, so that the logs never lag behind a checkpoint.
        self._checkpoints.save(self._state, dataclasses.asdict(self._progress))

    def _validate(self, monitor: Monitor) -> None:
        task, progress = self._task, self._progress
        scores = self._evaluate(self._state.params)
        if self._step == 0:
            progress.first_scores = scores
        is_first = not progress.best_scores
        to_beat = -math.inf if is_first else task.selection_score(progress.best_scores)
        is_best = task.selection_score(scores) > to_beat
        on_leader(lambda: monitor.add_validation(self._step, scores, is_best))
        if not is_best:
            progress.validations_since_best += 1
            return
        progress.best_step, progress.best_scores = self._step, scores
        progress.validations_since_best = 0
        if is_first:  # A model with no checkpoint counts as finished work, which no run replaces.
            self._save()
            self._checkpoints.wait()
        self._export()

    def _evaluate(self, params: Params) -> dict[str, float]:
        whole = jax.jit(merged)(params, self._frozen) if self._frozen else params
        scores = self._task.evaluate(whole)
        # The leader's scores hold for all, so that hosts cannot part ways over a rounding.
        return on_leader(lambda: scores)

    def _rescore_best(self) -> None:
        """Scores from under other settings or validation data cannot be compared with new ones."""
        params = find_model(f"{self._workdir.url}/{MODEL}", {}).params()
        self._progress.best_scores = self._evaluate(self._trainer.place(params))
        scores = format_scores(self._progress.best_scores)
        log.info("under these settings, the best model so far has %s", scores)

    def _export_if_missing(self) -> None:
        """A kill may have come between the first model's checkpoint and its export."""
        is_best = self._progress.best_scores and self._progress.best_step == self._step
        if is_best and not on_leader(self._workdir.has_model):
            self._export()

    def _export(self) -> None:
        write = functools.partial(self._task.export, to_host(self._state.params))
        on_leader(lambda: self._workdir.replace_model(write))

    def _out_of_patience(self) -> bool:
        return 0 < self._settings.train.patience <= self._progress.validations_since_best
