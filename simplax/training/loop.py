"""The training loop: step, log, validate, export the best model, checkpoint."""

import contextlib
import functools
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax

from input_pipeline.errors import log
from input_pipeline.lines import PathLike
from simplax.backbones.lora import merged
from simplax.files import replacing_folder
from simplax.settings import Settings
from simplax.training.mesh import make_mesh, replicated, shard_batch
from simplax.training.monitor import Monitor
from simplax.training.optimizers import make_optimizer, make_schedule
from simplax.training.step import TrainState, initial_state, make_train_step
from simplax.training.task import Stage, Task
from simplax.training.workdir import Progress, Workdir


def train(make_task: Callable[[Any], Task], settings: Settings, path: PathLike) -> Progress:
    """Trains in the workdir `path`, resuming if it has a checkpoint. Leaves the best model in `model/`."""
    # These two can refuse the settings, so they come before the task prepares its data.
    mesh = make_mesh(settings.mesh)
    workdir = Workdir(path, settings)
    task = make_task(settings)

    plan, stages = settings.train, task.stages()
    total_steps = sum(stage.steps for stage in stages)
    schedule = make_schedule(settings.optimizer, total_steps)
    optimizer = make_optimizer(settings.optimizer, schedule)
    step_for = functools.cache(lambda trains: make_train_step(task, optimizer, trains, mesh, settings))
    task.frozen = jax.device_put(task.frozen, replicated(mesh))

    workdir.open(task.fingerprint)
    with contextlib.ExitStack() as stack:
        stack.callback(workdir.close)
        state, progress = workdir.restore(initial_state(task, optimizer, mesh, settings.seed))
        step = int(state.step)
        if step >= total_steps or _out_of_patience(progress, settings):
            log.info("the run in %s has already finished, at step %d", path, step)
            return progress
        size = sum(array.size for array in jax.tree.leaves(state.params))
        log.info("%s parameters, %d device(s), from step %d of %d", f"{size:,}", mesh.size, step, total_steps)
        monitor = stack.enter_context(contextlib.closing(Monitor(workdir.path, step, total_steps)))
        interrupted = stack.enter_context(_catching_signals())
        if step == 0 and plan.init_from:
            progress.first_scores = _validate(task, state, progress, workdir, monitor)

        for stage, batch in _remaining_batches(stages, step):
            state, metrics = step_for(stage.trains)(state, task.frozen, shard_batch(batch, mesh))
            step += 1
            monitor.add_step(metrics)
            validates = step % (plan.eval_every or task.steps_per_epoch) == 0 or step == total_steps
            saves = validates or step % plan.checkpoint_every == 0 or interrupted.is_set()
            if saves or step % plan.log_every == 0:
                monitor.flush_steps(step, float(schedule(step - 1)))
            if validates:
                _validate(task, state, progress, workdir, monitor)
            if saves:
                workdir.save(step, state, progress)
                if interrupted.is_set():
                    log.info("saved step %d; run the same command to resume", step)
                    raise KeyboardInterrupt
            if _out_of_patience(progress, settings):
                log.info("stopping early: no new best in %d validations", plan.patience)
                break
    return progress


def _remaining_batches(stages: Sequence[Stage], done: int) -> Iterator[tuple[Stage, Any]]:
    for stage in stages:
        if done < stage.steps:
            for batch in stage.batches(range(done, stage.steps)):
                yield stage, batch
        done = max(done - stage.steps, 0)


def _validate(
    task: Task, state: TrainState, progress: Progress, workdir: Workdir, monitor: Monitor
) -> dict[str, float]:
    step, scores = int(state.step), task.evaluate(jax.jit(merged)(state.params, task.frozen))
    is_best = progress.best_merit is None or task.merit(scores) > progress.best_merit
    monitor.add_validation(step, scores, is_best)
    progress.validations_since_best = 0 if is_best else progress.validations_since_best + 1
    if is_best:
        progress.best_merit, progress.best_step, progress.best_scores = task.merit(scores), step, scores
        with replacing_folder(workdir.model) as folder:
            task.export(jax.device_get(state.params), folder)
    return scores


def _out_of_patience(progress: Progress, settings: Settings) -> bool:
    return 0 < settings.train.patience <= progress.validations_since_best


@contextlib.contextmanager
def _catching_signals() -> Iterator[threading.Event]:
    """Turns the first Ctrl-C or SIGTERM into a flag, so that the step can end and be saved."""
    caught = threading.Event()

    def handle(number: int, frame: object) -> None:
        if caught.is_set():
            raise KeyboardInterrupt
        caught.set()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
