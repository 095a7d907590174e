"""Lets a model that is being fine-tuned write the words its new targets need."""

import jax
import numpy as np

from input_pipeline.codec import Codec, WordCodec
from input_pipeline.vocabulary import RESERVED, Vocabulary
from simplax.model_folder import Params, SavedModel, Vocabularies
from simplax.training.survey import Survey

_MIN_COUNT = 2
_MAX_NEW_WORDS = 5000


def add_words(saved: SavedModel, codec: Codec, survey: Survey) -> tuple[Vocabularies, Params]:
    """The model's vocabularies and weights, with the words it could neither copy nor generate added."""
    known = saved.vocabularies()
    if not isinstance(codec, WordCodec):  # Subwords spell anything. The new ones lead the shortlist.
        written = dict.fromkeys([*survey.vocabularies["written"], *known["written"]])
        return {**known, "written": list(written)}, saved.params()
    old = codec.vocabulary
    generated = old.words[: codec.generated_size - RESERVED]
    writable = set(generated)
    needed = {word: count for word, count in survey.uncopied.items() if word not in writable}
    added = Vocabulary.from_counts(needed, _MIN_COUNT, _MAX_NEW_WORDS).words
    words = list(dict.fromkeys([*generated, *added, *old.words]))
    rows = [*range(RESERVED), *old.encode(words)]  # A word that is wholly new starts as UNK.

    def grow(path: jax.tree_util.KeyPath, array: np.ndarray) -> np.ndarray:
        name = jax.tree_util.keystr(path, simple=True, separator=".")
        if name == "embedding.words.embedding":
            return array[rows]
        if name in ("generator.bias", "generator.output.bias"):
            return np.pad(array, (0, len(added)), constant_values=array.min())
        return np.pad(array, ((0, 0), (0, len(added)))) if name == "generator.output.kernel" else array

    spellings = [word for word in survey.vocabularies["capitalised"] if word.lower() not in old]
    grown = {
        "words": words,
        "capitalised": [*known["capitalised"], *spellings],
        "added": [*known.get("added", ()), *added],
    }
    return {**known, **grown}, jax.tree.map_with_path(grow, saved.params())
