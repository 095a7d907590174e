"""Lets a model that is being fine-tuned write the words its new targets need."""

import jax
import numpy as np

from input_pipeline.encoding.codec import Codec
from input_pipeline.encoding.tally import Tally
from input_pipeline.encoding.vocabulary import Vocabularies
from simplax.layers.generator import padded_size
from simplax.runtime.params import Params
from simplax.storage.model_folder import SavedModel


def add_words(saved: SavedModel, codec: Codec, tally: Tally) -> tuple[Vocabularies, Params]:
    """Returns the model's vocabularies and weights, grown to fit the counted pairs."""
    known, growth = saved.vocabularies(), codec.grown(tally)
    # The meaning check trusts these.
    taught = sorted({*known.get("taught", ()), *tally.swaps(), *tally.openings()})
    vocabularies = {**known, **growth.vocabularies, "taught": taught}
    if not growth.rows:
        return vocabularies, saved.params()
    rows, before, after = list(growth.rows), codec.generated_size, growth.generated_size

    def grow(path: jax.tree_util.KeyPath, array: np.ndarray) -> np.ndarray:
        name = jax.tree_util.keystr(path, simple=True, separator=".")
        if name == "embedding.words.embedding":
            return np.pad(array[rows], ((0, padded_size(len(rows)) - len(rows)), (0, 0)))
        if name == "generator.output.kernel":
            return np.pad(array[:, :before], ((0, 0), (0, padded_size(after) - before)))
        if name in ("generator.bias", "generator.output.bias"):
            size = after if name == "generator.bias" else padded_size(after)
            return np.pad(array[:before], (0, size - before), constant_values=array[:before].min())
        return array

    return vocabularies, jax.tree.map_with_path(grow, saved.params())
