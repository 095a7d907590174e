"""From a config and its overrides to checked settings, and from those to a trained model."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import importlib
import json
import logging
import os
import pkgutil
import re
import runpy
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from input_pipeline.errors import InputError, log, suggest
from input_pipeline.readers.buckets import is_remote, local_copy, read_if_present
from simplax.config.settings import SimplifierSettings
from simplax.models.registry import find_family, find_saved_model

if TYPE_CHECKING:
    from ml_collections import ConfigDict

    from input_pipeline.readers.lines import PathLike
    from simplax.config.settings import SimplifierSettings
    from simplax.models.family import Family
    from simplax.training.loop import Progress

_CONFIGS = "simplax_configs"
_FILTERS = ("keep_copies", "max_new_words", "drop_new_facts", "max_length")


@dataclasses.dataclass(frozen=True)
class Run:
    """A finished run. It is also the path of its model, so `simplax.load(run)` works.

    Attributes:
        model: The folder of the best model.
        step: That model's step. After fine-tuning, 0 means that training improved nothing.
        scores: Its validation scores, such as "loss" and "sari".
        first_scores: After fine-tuning, the scores of the model that it started from.
    """

    model: str
    step: int
    scores: dict[str, float]
    first_scores: dict[str, float]

    @classmethod
    def of(cls, workdir: str, progress: Progress) -> Run:
        """Makes one from what the training loop returns."""
        model = f"{workdir.rstrip('/')}/model"
        return cls(model, progress.best_step, progress.best_scores, progress.first_scores)

    def __fspath__(self) -> str:
        return self.model


def train(
    config: PathLike | ConfigDict, workdir: PathLike, overrides: Mapping[str, Any] | None = None
) -> Run:
    """Trains a model, or resumes its run, as `simplax train` does.

    Args:
        config: A bundled config's name, a file with `get_config()`, or what that returns.
        workdir: The run's folder, which may be in a bucket.
        overrides: Settings to change, as {"data.train": "pairs.csv", "train.epochs": 5}.

    Raises:
        InputError: The config, the data or the workdir cannot be used.
    """
    workdir = os.fspath(workdir)
    family, settings = resolve_run(config, workdir, overrides or {})
    with showing_progress():
        return run_training(family, settings, workdir)


def resolve_run(
    config: PathLike | ConfigDict, workdir: str, overrides: Mapping[str, Any]
) -> tuple[Family, Any]:
    """`resolve` for the run in a workdir. If it is resumed, it leaves out the same pairs."""
    loaded = load_config(os.fspath(config)) if isinstance(config, str | os.PathLike) else config
    data = recorded_config(workdir).get("data", {})
    filters = {f"data.{name}": data[name] for name in _FILTERS if name in data}
    return resolve(loaded, {**filters, **overrides})


def run_training(family: Family, settings: Any, workdir: str) -> Run:
    """Trains under settings that `resolve` gave."""
    # Imported late, so that a wrong key is refused sooner.
    from simplax.models.t5.files import Backbone
    from simplax.training import loop
    from simplax.training.run.monitor import format_scores

    if isinstance(settings, SimplifierSettings) and settings.backbone:
        Backbone(settings.backbone).check()  # Before the data, which may take an hour to prepare.
    run = Run.of(workdir, loop.train(family.task, settings, workdir))
    log.info("best at step %d: %s", run.step, format_scores(run.scores))
    return run


@contextlib.contextmanager
def showing_progress() -> Iterator[None]:
    """Shows what the command would log, unless the program has set the logger up for itself."""
    if log.handlers or log.level or log.isEnabledFor(logging.INFO):
        yield
        return
    handler, propagates = logging.StreamHandler(), log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # Libraries give the root logger a handler, which would repeat each line.
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = propagates


def config_names() -> list[str]:
    """Returns the names of the bundled configs."""
    modules = pkgutil.iter_modules(importlib.import_module(_CONFIGS).__path__)
    return sorted(module.name for module in modules if not module.name.startswith("_"))


def config_summary(name: str) -> str:
    """Returns the first line of a bundled config's docstring, without importing its model."""
    source = resources.files(_CONFIGS).joinpath(f"{name}.py").read_text("utf-8")
    return (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]


def split_config(name: str) -> tuple[str, str | None]:
    """Splits `my.py:large` into the file and the argument for its `get_config`, if it has one."""
    match = re.fullmatch(r"(.+?\.py|\w{2,}):(.*)", name)  # One letter would be a Windows drive.
    if not match or is_remote(name) or os.path.lexists(name):
        return name, None
    return match[1], match[2]


def load_config(name: str) -> ConfigDict:
    """Returns a bundled config by name, or what `get_config()` gives in the file `name`.

    As in ml_collections, `my.py:large` calls `get_config("large")`.

    Raises:
        InputError: There is no such config, or running it fails.
    """
    file, argument = split_config(name)
    names, path = config_names(), Path(file).expanduser()
    if file in names:
        if argument is not None:
            raise InputError(f"the config {file} takes no argument; use --config.KEY=VALUE")
        return importlib.import_module(f"{_CONFIGS}.{file}").get_config()
    if not path.is_file():
        raise InputError(f"no config or file is named {file}; {suggest(path.stem, names)}")
    try:
        # As part of our package, so that an edited copy of a bundled config finds its neighbours.
        found = runpy.run_path(str(path), run_name=f"{_CONFIGS}.{path.stem}")
        if "get_config" not in found:
            raise InputError("it has no get_config()")
        return found["get_config"]() if argument is None else found["get_config"](argument)
    except Exception as error:
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"cannot load the config {name}: {cause}") from error


def resolve(
    config: ConfigDict | Mapping[str, Any], overrides: Mapping[str, Any]
) -> tuple[Family, Any]:
    """Turns a config into its family and typed settings, with every key and value checked.

    A model named in it becomes its folder, and a `gs://` input becomes a local copy.

    Args:
        config: What `get_config()` gave, or the same as nested dicts.
        overrides: Values, or the text of `--config.a.b=value` flags, as {"a.b": "value"}.
    """
    from simplax.config.conversion import map_locations, to_settings
    from simplax.config.settings import SimplifierSettings

    if not hasattr(config, "get") or "family" not in config:
        raise InputError(
            "the config has no `family`; start from one of ours, such as sdiss_small.get_config()"
        )
    family = find_family(config["family"])
    settings = to_settings(family.settings, config, overrides)
    if settings.family != config["family"]:
        raise InputError("config.family cannot be overridden; choose a config of that family")
    if isinstance(settings, SimplifierSettings):
        if is_remote(settings.data.cache):
            raise InputError("config.data.cache must be a local folder")
        settings = (
            _starting_from_model(family, settings)
            if settings.train.init_from
            else _with_lender_found(settings)
        )
    return family, map_locations(local_copy, settings)


def recorded_config(workdir: str) -> dict[str, Any]:
    """Returns the config of the run in a workdir, or nothing if it has no sound record."""
    record = read_if_present(f"{workdir}/run.json")
    try:
        return json.loads(record or b"")["config"]
    except (ValueError, KeyError, TypeError):
        return {}  # Opening the workdir names the cause, if it matters.


def _with_lender_found(settings: SimplifierSettings) -> SimplifierSettings:
    """`backbone.updates_from` may be a bundled model's name."""
    if not settings.backbone.updates_from:
        return settings
    folder = str(find_saved_model(settings.backbone.updates_from).folder)
    return dataclasses.replace(
        settings, backbone=dataclasses.replace(settings.backbone, updates_from=folder)
    )


def _starting_from_model(family: Family, settings: SimplifierSettings) -> SimplifierSettings:
    """Checks that the model to start from has this architecture, and names it by its folder."""
    from simplax.config.conversion import flatten, portable, to_settings

    saved = find_saved_model(settings.train.init_from)
    if saved.family != family.name:
        raise InputError(
            f"{settings.train.init_from} is a {saved.family} model, "
            f"but the config is for {family.name}"
        )
    theirs = dict(flatten(portable(to_settings(family.settings, saved.config))))
    for key, value in flatten(portable(settings)):
        adjustable = key.endswith(("dropout", "max_tokens", "remat", "revision", "updates_from"))
        if (
            key.startswith(("model.", "backbone.", "text."))
            and not adjustable
            and theirs[key] != value
        ):
            raise InputError(
                f"config.{key} is {value}, but {settings.train.init_from} has {theirs[key]}"
            )
    backbone = dataclasses.replace(settings.backbone, revision=theirs["backbone.revision"])
    return dataclasses.replace(
        settings,
        backbone=backbone,
        train=dataclasses.replace(settings.train, init_from=str(saved.folder)),
    )
