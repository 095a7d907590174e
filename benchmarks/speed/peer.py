"""Our tuned backbone in other engines. They take our token ids, and no control is named."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from input_pipeline.batching.padding import pad_sequences
from input_pipeline.chunks import chunked
from input_pipeline.encoding.vocabulary import BOS, EOS, PAD
from simplax.config.backbone import T5Shape
from simplax.config.conversion import flatten
from simplax.models.t5.files import weight_names
from simplax.runtime.params import Params

_MOST_TOKENS = 200


def write_ctranslate2(params: Params, shape: T5Shape, folder: Path) -> None:
    """Writes the model into `folder`. A token's name is its id."""
    from ctranslate2 import specs

    spec = specs.TransformerSpec.from_config(
        (shape.encoder_layers, shape.decoder_layers),
        shape.heads,
        pre_norm=True,
        activation=specs.Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    t5 = params["t5"]
    for name, stack, table in (
        ("encoder", spec.encoder, spec.encoder.embeddings[0]),
        ("decoder", spec.decoder, spec.decoder.embeddings),
    ):
        table.weight = t5["words"]["embedding"]
        stack.scale_embeddings, stack.layer_norm.gamma = False, t5[name]["norm"]["scale"]
        for index, layer in enumerate(stack.layer):
            _fill_layer(layer, t5[name][f"layer_{index}"])
            layer.self_attention.relative_attention_bias = t5[name]["positions"]["embedding"]
            layer.self_attention.relative_attention_max_distance = np.int32(shape.max_distance)
    spec.decoder.projection.weight = t5["head"]["embedding"]
    spec.register_source_vocabulary([str(index) for index in range(shape.vocabulary)])
    spec.register_target_vocabulary([str(index) for index in range(shape.vocabulary)])
    config = spec.config
    config.bos_token = config.decoder_start_token = str(PAD)
    config.eos_token, config.unk_token = str(EOS), str(BOS)
    config.layer_norm_epsilon = shape.epsilon
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def translate(
    engine: Any, unwritable: Sequence[int], beam: int, sources: list[list[int]]
) -> list[list[int]]:
    """CTranslate2's search."""
    found = engine.translate_batch(
        [list(map(str, ids)) for ids in sources],
        max_batch_size=32,
        beam_size=beam,
        max_decoding_length=_MOST_TOKENS,
        suppress_sequences=[[str(index)] for index in unwritable],
    )
    return [list(map(int, one.hypotheses[0])) for one in found]


def as_transformers(params: Params, shape: T5Shape) -> Any:
    """The model as transformers' T5 in bfloat16, on the GPU if there is one."""
    import torch
    from transformers import T5Config, T5ForConditionalGeneration

    config = T5Config(
        vocab_size=shape.vocabulary,
        d_model=shape.width,
        d_kv=shape.head_size,
        d_ff=shape.feed_forward,
        num_layers=shape.encoder_layers,
        num_decoder_layers=shape.decoder_layers,
        num_heads=shape.heads,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
    )
    model, ours = T5ForConditionalGeneration(config), dict(flatten(params["t5"]))
    for our_name, their_name in weight_names(shape):
        weight = ours[our_name].T if our_name.endswith("kernel") else ours[our_name]
        owner, _, leaf = their_name.rpartition(".")
        setattr(model.get_submodule(owner), leaf, torch.nn.Parameter(torch.tensor(weight)))
    model.set_input_embeddings(model.shared)
    return model.to("cuda" if torch.cuda.is_available() else "cpu", torch.bfloat16).eval()


def generate(
    model: Any, unwritable: Sequence[int], rows: int, sources: list[list[int]]
) -> list[list[int]]:
    """The beam search of transformers, in batches sorted by length."""
    import torch

    found: dict[int, list[int]] = {}
    for batch in chunked(sorted(range(len(sources)), key=lambda at: len(sources[at])), rows):
        padded = pad_sequences([sources[at] for at in batch], len(sources[batch[-1]]))
        ids = torch.tensor(padded, dtype=torch.long, device=model.device)
        written = model.generate(
            ids,
            attention_mask=ids != PAD,
            num_beams=4,
            max_new_tokens=_MOST_TOKENS,
            decoder_start_token_id=PAD,
            eos_token_id=EOS,
            suppress_tokens=list(unwritable),
        )
        for at, tokens in zip(batch, written.tolist(), strict=True):
            found[at] = [token for token in tokens if token not in (PAD, EOS)]
    return [found[at] for at in range(len(sources))]


def _fill_layer(theirs: Any, ours: Params) -> None:
    def fill(linears: Any, sublayer: str, groups: list[str]) -> None:
        for linear, group in zip(linears, groups, strict=True):
            linear.weight = np.ascontiguousarray(
                np.concatenate([ours[sublayer][part]["kernel"].T for part in group.split()])
            )

    fill(theirs.self_attention.linear, "attend_self", ["query key value", "output"])
    attentions = [theirs.self_attention]
    if "attend_source" in ours:
        fill(theirs.attention.linear, "attend_source", ["query", "key value", "output"])
        attentions.append(theirs.attention)
    fill(
        [theirs.ffn.linear_0, theirs.ffn.linear_0_noact, theirs.ffn.linear_1],
        "feed_forward",
        ["expand_gate", "expand", "contract"],
    )
    for index, sublayer in enumerate([*attentions, theirs.ffn]):
        sublayer.layer_norm.gamma = ours[f"norm_{index}"]["scale"]
    for attention in attentions:
        attention.queries_scale = 1.0
