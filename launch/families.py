"""The table from a family's name to its spec, and from a model's name to its folder."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from input_pipeline.errors import InputError, suggest

if TYPE_CHECKING:
    from simplax.family import Family
    from simplax.model_folder import SavedModel
    from simplax.simplifier import Simplifier

DEFAULT_MODEL = "sdiss"

_FAMILIES = {
    "sdiss": ("sdiss_jax.family", "SDISS"),
    "dm_parser": ("sdiss_jax.family", "PARSER"),
    "suc": ("suc_jax.family", "SUC"),
}


def find_family(name: str) -> Family:
    if name not in _FAMILIES:
        raise InputError(f"no model family is named {name!r}; {suggest(str(name), _FAMILIES)}")
    module, spec = _FAMILIES[name]
    return getattr(importlib.import_module(module), spec)


def find_saved_model(model: str) -> SavedModel:
    import sdiss_jax.bundled
    import suc_jax.bundled
    from simplax.model_folder import find_model

    return find_model(model, {**sdiss_jax.bundled.MODELS, **suc_jax.bundled.MODELS})


def load_simplifier(model: str | None) -> Simplifier:
    from simplax.compiling import keep_compiled_programs

    keep_compiled_programs()
    if model is None:
        import sdiss_jax

        return sdiss_jax.load()
    saved = find_saved_model(model)
    from simplax.family import SimplifierFamily
    from simplax.simplifier import Simplifier

    family = find_family(saved.family)
    if not isinstance(family, SimplifierFamily):
        raise InputError(f"{model} is a {saved.family} model, which does not simplify")
    return Simplifier(family, saved)
