"""Reads a DeBERTa-v3 in the Hugging Face layout, from a folder or the hub."""

import dataclasses
import functools
from collections.abc import Callable, Iterator

import numpy as np
from flax.traverse_util import unflatten_dict
from jaxtyping import Float, Int

from input_pipeline.encoding.unigram import unigram_tokenizer
from input_pipeline.errors import InputError
from simplax.models.deberta.layers import DebertaShape
from simplax.models.pretrained import Pretrained
from simplax.runtime.params import Params

PAD, CLS, SEP, UNKNOWN = range(4)

_WORDS = "deberta.embeddings.word_embeddings.weight"
_DENSE = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "output": "attention.output.dense",
    "expand": "intermediate.dense",
    "contract": "output.dense",
}
_NORMS = {"norm_0": "attention.output.LayerNorm", "norm_1": "output.LayerNorm"}


@dataclasses.dataclass(frozen=True)
class PretrainedDeberta(Pretrained):
    """The DeBERTa-v3 that `settings` name."""

    @functools.cached_property
    def shape(self) -> DebertaShape:
        """Its sizes. Reading them refuses any other kind of model, with an `InputError`."""
        config = self.config()
        is_v3 = config.get("share_att_key") and not config.get("conv_kernel_size")
        if config.get("model_type") != "deberta-v2" or not is_v3:
            raise InputError(
                f"{self} is not a DeBERTa-v3 model; try cross-encoder/nli-deberta-v3-xsmall"
            )
        return DebertaShape(
            width=config["hidden_size"],
            heads=config["num_attention_heads"],
            feed_forward=config["intermediate_size"],
            layers=config["num_hidden_layers"],
            position_buckets=config["position_buckets"],
            max_distance=config["max_position_embeddings"],
            epsilon=config["layer_norm_eps"],
        )

    def tokenizer(self) -> Callable[[str], list[int]]:
        """From a word, with "▁" for any space before it, to its subwords' ids."""
        return functools.lru_cache(50_000)(
            unigram_tokenizer(self.subwords(), UNKNOWN, (PAD, CLS, SEP))
        )

    def embed(
        self, ids: Int[np.ndarray, "batch length"]
    ) -> Float[np.ndarray, "batch length width"]:
        """The subwords' vectors."""
        return self.rows(_WORDS, ids)

    def params(self) -> Params:
        """The other weights, under the names of `Deberta`."""
        found = self.tensors({theirs: ours for ours, theirs in _weight_names(self.shape)})
        weights = {name: array.T if name.endswith("kernel") else array for name, array in found}
        return unflatten_dict(weights, sep=".")


def _weight_names(shape: DebertaShape) -> Iterator[tuple[str, str]]:
    yield "positions.embedding", "deberta.encoder.rel_embeddings.weight"
    modules = {"norm_words": "embeddings.LayerNorm", "norm_positions": "encoder.LayerNorm"}
    for layer in range(shape.layers):
        for ours, theirs in (_DENSE | _NORMS).items():
            modules[f"layer_{layer}.{ours}"] = f"encoder.layer.{layer}.{theirs}"
    for ours, theirs in modules.items():
        yield f"{ours}.{'scale' if 'norm' in ours else 'kernel'}", f"deberta.{theirs}.weight"
        yield f"{ours}.bias", f"deberta.{theirs}.bias"
