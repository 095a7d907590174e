"""Reads a T5 in the Hugging Face layout, from a folder or the hub."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

import numpy as np
from flax.traverse_util import unflatten_dict

from input_pipeline.encoding.subwords import SWAPPED_IDS, SubwordCodec
from input_pipeline.errors import InputError
from simplax.config.backbone import T5Shape
from simplax.models.pretrained import Pretrained
from simplax.runtime.params import Params

_ATTENTION = {"query": "q", "key": "k", "value": "v", "output": "o"}
_FEED_FORWARD = {"expand_gate": "wi_0", "expand": "wi_1", "contract": "wo"}


@dataclasses.dataclass(frozen=True)
class Backbone(Pretrained):
    """The T5 that `settings` name."""

    def check(self) -> None:
        """Raises InputError if it is another kind of model. Only its config is fetched."""
        config = self.config()
        kind = config.get("model_type", "unknown")
        if kind != "t5" or config.get("feed_forward_proj") != "gated-gelu":
            found = "an original T5" if kind == "t5" else f"of type {kind}"
            raise InputError(
                f"{self} is not a T5 v1.1 or flan-t5 model, but {found}; "
                "try a backbone such as google/flan-t5-small"
            )

    @functools.cached_property
    def shape(self) -> T5Shape:
        """Its sizes. Reading them refuses any other kind of model, with an `InputError`."""
        self.check()
        config = self.config()
        return T5Shape(
            vocabulary=config["vocab_size"],
            width=config["d_model"],
            heads=config["num_heads"],
            head_size=config["d_kv"],
            feed_forward=config["d_ff"],
            encoder_layers=config["num_layers"],
            decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
            position_buckets=config.get("relative_attention_num_buckets", 32),
            max_distance=config.get("relative_attention_max_distance", 128),
            epsilon=config.get("layer_norm_epsilon", 1e-6),
        )

    def codec(self, written: Sequence[str] = ()) -> SubwordCodec:
        """Its vocabulary. `written` is the subwords that lead the shortlist."""
        size = self.shape.vocabulary  # First, since it refuses another kind of model.
        return SubwordCodec(self.subwords(), size, written)

    def params(self) -> Params:
        """The weights in float32, under the names of `simplax.models.t5.layers.T5`."""
        found = self.tensors({theirs: ours for ours, theirs in weight_names(self.shape)})
        return unflatten_dict({name: _as_ours(name, array) for name, array in found}, sep=".")


def weight_names(shape: T5Shape) -> Iterator[tuple[str, str]]:
    """Our name and theirs, for every weight."""
    yield "words.embedding", "shared.weight"
    yield "head.embedding", "lm_head.weight"
    for stack, depth, attentions in (
        ("encoder", shape.encoder_layers, {"self": "SelfAttention"}),
        ("decoder", shape.decoder_layers, {"self": "SelfAttention", "source": "EncDecAttention"}),
    ):
        yield f"{stack}.norm.scale", f"{stack}.final_layer_norm.weight"
        first = f"{stack}.block.0.layer.0.SelfAttention"
        yield f"{stack}.positions.embedding", f"{first}.relative_attention_bias.weight"
        sublayers = [(f"attend_{name}", kind, _ATTENTION) for name, kind in attentions.items()]
        sublayers.append(("feed_forward", "DenseReluDense", _FEED_FORWARD))
        for layer in range(depth):
            for index, (name, kind, parts) in enumerate(sublayers):
                ours, theirs = f"{stack}.layer_{layer}", f"{stack}.block.{layer}.layer.{index}"
                yield f"{ours}.norm_{index}.scale", f"{theirs}.layer_norm.weight"
                for our_part, their_part in parts.items():
                    yield f"{ours}.{name}.{our_part}.kernel", f"{theirs}.{kind}.{their_part}.weight"


def _as_ours(name: str, array: np.ndarray) -> np.ndarray:
    if name in ("words.embedding", "head.embedding"):
        array[list(SWAPPED_IDS)] = array[list(reversed(SWAPPED_IDS))]
    return array.T if name.endswith("kernel") else array
