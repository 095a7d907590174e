"""SUC: simplification that reads the surrounding sentences (Sun, Lin and Wan, COLING 2020)."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from input_pipeline.lines import PathLike
    from simplax.simplifier import Simplifier

__all__ = ["load"]


def load(model: PathLike | None = None) -> Simplifier:
    """Loads a bundled model by name, or one you trained from its folder.

    With no name it is `suc`, or `suc-small` if the backbone cannot be fetched.
    """
    from simplax.model_folder import find_model
    from simplax.simplifier import Simplifier, load_default
    from suc_jax.bundled import MODELS
    from suc_jax.family import SUC

    return load_default(SUC, MODELS) if model is None else Simplifier(SUC, find_model(model, MODELS))
