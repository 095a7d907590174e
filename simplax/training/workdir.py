"""A run's folder: its record, its orbax checkpoints and its best model."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp

from input_pipeline.errors import InputError
from input_pipeline.lines import PathLike
from simplax.config import flatten, portable, to_settings
from simplax.files import open_output
from simplax.model_folder import check_format_version
from simplax.settings import Settings
from simplax.training.step import TrainState

FORMAT_VERSION = 1
RECORD = "run.json"

# Changing one of these would make the checkpoint mean something else.
_FIXED_SETTINGS = ("family", "model.", "text.", "optimizer.name")


@dataclasses.dataclass
class Progress:
    """What a checkpoint holds beside the arrays."""

    best_merit: float | None = None
    best_step: int = 0
    best_scores: dict[str, float] = dataclasses.field(default_factory=dict)
    first_scores: dict[str, float] = dataclasses.field(default_factory=dict)  # Before fine-tuning.
    validations_since_best: int = 0


class Workdir:
    def __init__(self, path: PathLike, settings: Settings) -> None:
        """Refuses a folder that holds another model's run. Writes nothing yet."""
        self.path = Path(path).expanduser().resolve()  # Orbax needs an absolute path.
        self.model = self.path / "model"
        self._settings = settings
        self._earlier = self._read_record()
        if self._earlier:
            before = dict(flatten(portable(to_settings(type(settings), self._earlier["config"]))))
            for key, value in flatten(portable(settings)):
                if key.startswith(_FIXED_SETTINGS) and before[key] != value:
                    raise self._other_run(f"config.{key}={before[key]}, not {value}")
        elif self.model.exists() and not (self.path / RECORD).exists():
            raise InputError(f"{self.model} exists and training would replace it; choose another workdir")

    def open(self, data_fingerprint: str) -> None:
        if self._earlier and self._earlier["data"] != data_fingerprint:
            raise self._other_run("other training data")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot create the workdir {self.path}: {error.strerror}") from error
        config = dataclasses.asdict(self._settings)
        with open_output(self.path / RECORD) as stream:
            json.dump(
                {"format_version": FORMAT_VERSION, "data": data_fingerprint, "config": config},
                stream,
                indent=2,
            )
        options = ocp.CheckpointManagerOptions(
            max_to_keep=self._settings.train.keep_checkpoints, cleanup_tmp_directories=True
        )
        self._checkpoints = ocp.CheckpointManager(self.path / "checkpoints", options=options)

    def restore(self, fresh: TrainState) -> tuple[TrainState, Progress]:
        """The newest checkpoint, laid out like `fresh`; or `fresh` itself if there is none."""
        step = self._checkpoints.latest_step()
        if step is None:
            return fresh, Progress()
        target = jax.tree.map(ocp.utils.to_shape_dtype_struct, fresh)
        request = ocp.args.Composite(state=ocp.args.StandardRestore(target), progress=ocp.args.JsonRestore())
        restored = self._checkpoints.restore(step, args=request)
        return restored["state"], Progress(**restored["progress"])

    def save(self, step: int, state: TrainState, progress: Progress) -> None:
        if step != self._checkpoints.latest_step():
            items = ocp.args.Composite(
                state=ocp.args.StandardSave(state), progress=ocp.args.JsonSave(dataclasses.asdict(progress))
            )
            self._checkpoints.save(step, args=items, force=True)
            self._checkpoints.wait_until_finished()  # The next step donates these buffers.

    def close(self) -> None:
        self._checkpoints.close()

    def _read_record(self) -> dict[str, Any] | None:
        """The record of an earlier run here, if it got as far as a checkpoint."""
        if not any(self.path.glob("checkpoints/[0-9]*")):
            return None
        try:
            record = json.loads((self.path / RECORD).read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.path} has checkpoints, but its {RECORD} is missing or damaged"
            ) from error
        check_format_version(record, FORMAT_VERSION, self.path)
        if record["config"]["family"] != self._settings.family:
            raise self._other_run(f"the {record['config']['family']} family")
        return record

    def _other_run(self, difference: str) -> InputError:
        return InputError(f"{self.path} holds a run with {difference}; choose another workdir")
