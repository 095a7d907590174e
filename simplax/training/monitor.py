"""Shows and records a run: a progress bar, TensorBoard events and a JSONL log."""

import json
import sys
import time
from pathlib import Path

import jax
import numpy as np
from tensorboardX import SummaryWriter
from tqdm import tqdm

from input_pipeline.errors import log


class Monitor:
    def __init__(self, workdir: Path, step: int, total_steps: int) -> None:
        self._jsonl = (workdir / "metrics.jsonl").open("a", encoding="utf-8")
        self._tensorboard = SummaryWriter(str(workdir / "tensorboard"))
        self._bar = tqdm(
            desc="training",
            initial=step,
            total=total_steps,
            unit="step",
            smoothing=0.05,
            mininterval=0.5 if sys.stderr.isatty() else 30,
        )
        self._pending: list[dict[str, jax.Array]] = []
        self._since = time.perf_counter()

    def add_step(self, metrics: dict[str, jax.Array]) -> None:
        """Keeps the metrics on the device, so that the next step is queued without a wait."""
        self._pending.append(metrics)
        self._bar.update()

    def flush_steps(self, step: int, learning_rate: float) -> None:
        """Records the means since the last call, and raises if they are not finite."""
        steps, self._pending = jax.device_get(self._pending), []
        seconds, self._since = time.perf_counter() - self._since, time.perf_counter()
        values = {name: float(np.mean([one[name] for one in steps])) for name in steps[0]}
        if not np.isfinite(list(values.values())).all():
            raise FloatingPointError(
                f"the loss is not a number by step {step}; earlier checkpoints are kept. "
                "Try a lower config.optimizer.learning_rate"
            )
        speed = values.pop("tokens") * len(steps) / seconds
        self._bar.set_postfix_str(f"loss {values['loss']:.3f}, {speed:,.0f} tokens/s", refresh=False)
        self._record("train", step, {**values, "learning_rate": learning_rate, "tokens_per_second": speed})

    def add_validation(self, step: int, scores: dict[str, float], is_best: bool) -> None:
        self._record("valid", step, scores)
        with tqdm.external_write_mode(file=sys.stderr):
            log.info("step %d: validation %s%s", step, format_scores(scores), " (best)" if is_best else "")
        self._since = time.perf_counter()

    def close(self) -> None:
        self._bar.close()
        self._tensorboard.close()
        self._jsonl.close()

    def _record(self, split: str, step: int, values: dict[str, float]) -> None:
        print(json.dumps({"split": split, "step": step, **values}), file=self._jsonl, flush=True)
        for name, value in values.items():
            self._tensorboard.add_scalar(f"{split}/{name}", value, step)


def format_scores(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.{3 if name == 'loss' else 2}f}" for name, value in scores.items())
