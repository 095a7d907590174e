"""`run.json`: the settings and data behind a workdir's checkpoints, and what a rerun may change."""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from input_pipeline.errors import InputError
from input_pipeline.readers.lines import file_digest
from simplax.config.conversion import flatten, portable, to_settings
from simplax.config.settings import Settings
from simplax.storage.files import check_format_version

FORMAT_VERSION = 1

# Changing one of these would make the checkpoint mean something else.
_FIXED = ("seed", "model.", "backbone.", "text.", "optimizer.name", "data.holdout")
# These say where a run finds things and how it works, and not what it learns from here on.
_FREE = (
    *("model.remat", "backbone.folder", "backbone.updates_from", "backbone.revision"),
    *("mesh.", "data.cache", "data.url", "data.folders"),
    *("train.log_every", "train.checkpoint_every", "train.keep_checkpoints", "train.profile_steps"),
    "decode.batch_size",
)
_FILES = ("data.train", "data.valid")  # Compared by their contents.
_LEG_KEYS = ("from_step", "config", "warmup_steps", "matmul_precision", "validation_data")


@dataclasses.dataclass(frozen=True)
class Record:
    """What a run was, as the JSON data of its `run.json`.

    A run that was resumed with other settings has several legs. The last is at the top level,
    and those before it are listed under "earlier".
    """

    workdir: str
    fields: dict[str, Any]

    @classmethod
    def parse(cls, workdir: str, text: bytes | None) -> "Record":
        """Reads the record of a workdir that has checkpoints, or raises InputError."""
        try:
            fields = json.loads(text or b"")
            check_format_version(fields, FORMAT_VERSION, workdir)
            is_whole = "family" in fields["config"] and "data" in fields
        except (json.JSONDecodeError, UnicodeDecodeError, AttributeError, KeyError, TypeError):
            is_whole = False
        if not is_whole:
            raise InputError(f"{workdir} has checkpoints, but its run.json is missing or damaged")
        return cls(workdir, fields)

    def check_settings(self, settings: Settings) -> None:
        """Raises InputError if the run cannot go on under `settings`."""
        family = self.fields["config"]["family"]
        if family != settings.family:
            raise self._other_run(f"the {family} family")
        for key, difference in self._differences(settings):
            if key.startswith(_FIXED):
                raise self._other_run(difference)
        if self._has_other_validation(settings):
            check_validation_is_apart(settings)

    def check_data(self, fingerprint: str) -> None:
        """Raises InputError if the run was trained on other data."""
        if self.fields["data"] != fingerprint:
            raise self._other_run("other training data")

    def check_unchanged(self, settings: Settings) -> None:
        """Raises InputError if `settings` ask for another run than this, which has finished."""
        for _, difference in self._differences(settings):
            raise self._other_run(f"{difference}, and no steps are left to train")
        if self._has_other_validation(settings):
            raise self._other_run("other validation data, and no steps are left to train")

    def legs_before(self, step: int) -> list[dict[str, Any]]:
        """Returns the legs that went into the checkpoint of `step`."""
        last = {"from_step": 0} | {key: self.fields[key] for key in _LEG_KEYS if key in self.fields}
        return [leg for leg in [*self.fields.get("earlier", []), last] if leg["from_step"] < step]

    def _has_other_validation(self, settings: Settings) -> bool:
        digests = _validation_digests(settings)
        return self.fields.get("validation_data", digests) != digests  # Release 0.1 kept none.

    def _differences(self, settings: Settings) -> Iterator[tuple[str, str]]:
        before = dict(flatten(portable(to_settings(type(settings), self.fields["config"]))))
        if settings.train.init_from == f"{self.workdir}/model":  # Only its vocabularies are read.
            before["train.init_from"] = "model"
        for key, value in flatten(portable(settings)):
            if before[key] != value and not key.startswith(_FREE) and key not in _FILES:
                yield key, f"config.{key}={before[key]}, not {value}"

    def _other_run(self, difference: str) -> InputError:
        return InputError(f"{self.workdir} holds a run with {difference}; choose another workdir")


def describe_run(
    settings: Settings,
    fingerprint: str,
    step: int,
    in_force: dict[str, Any],
    earlier: Record | None,
) -> dict[str, Any]:
    """Returns the fields of `run.json` for a run that is about to train.

    Args:
        settings: What was asked for.
        fingerprint: Of the training data.
        step: The step that it starts from.
        in_force: The "warmup_steps" and "matmul_precision" that the settings came to.
        earlier: The record that goes with the checkpoint of `step`, if there is one.
    """
    config = json.loads(json.dumps(dataclasses.asdict(settings)))  # With lists for tuples.
    leg = {**in_force, "validation_data": _validation_digests(settings), "config": config}
    legs = earlier.legs_before(step) if earlier else []
    if legs and all(legs[-1].get(key) == value for key, value in leg.items()):
        step = legs.pop()["from_step"]
    return {
        "format_version": FORMAT_VERSION,
        "data": fingerprint,
        "from_step": step,
        **leg,
        "earlier": legs,
    }


def check_validation_is_apart(settings: Settings) -> None:
    """Raises InputError if `data.valid` is a training file, or a copy of one."""
    for valid in _files(settings, "data.valid"):
        for train in _files(settings, "data.train"):
            same_size = valid.stat().st_size == train.stat().st_size
            if same_size and file_digest(valid) == file_digest(train):
                raise InputError(
                    f"the validation file {valid} has the same contents as the training file "
                    f"{train}, so its scores would mean nothing; validate on other data"
                )


def _validation_digests(settings: Settings) -> list[str]:
    paths = _files(settings, "data.valid") + _files(settings, "data.valid_targets")
    return [file_digest(path)[:16] for path in paths]


def _files(settings: Settings, key: str) -> list[Path]:
    """The files that a key names, if the family has that key. The task reports a missing one."""
    value = dict(flatten(dataclasses.asdict(settings))).get(key, ())
    names = [value] if isinstance(value, str) else value
    return [Path(name) for name in names if Path(name).is_file()]
