"""A DeBERTa-v3 with random weights, saved as the hub has them, and the same in plain NumPy."""

import json
import math

import numpy as np
import safetensors.numpy

from tests.tiny_t5 import SUBWORDS

WIDTH, HEADS, HIDDEN, LAYERS, BUCKETS, FARTHEST = 32, 2, 48, 2, 8, 16
VOCABULARY = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", *SUBWORDS[3:]]


def write_tiny_deberta(folder):
    rng = np.random.default_rng(0)
    weights = {
        "embeddings.word_embeddings.weight": rng.normal(0, 0.1, (len(VOCABULARY), WIDTH)),
        "encoder.rel_embeddings.weight": rng.normal(0, 1, (2 * BUCKETS, WIDTH)),
    }
    shapes = dict.fromkeys(["embeddings.LayerNorm", "encoder.LayerNorm"], (WIDTH,))
    for layer in range(LAYERS):
        own = {f"attention.self.{name}_proj": (WIDTH, WIDTH) for name in ("query", "key", "value")}
        own |= {"attention.output.dense": (WIDTH, WIDTH), "attention.output.LayerNorm": (WIDTH,)}
        own |= {"intermediate.dense": (HIDDEN, WIDTH), "output.dense": (WIDTH, HIDDEN)}
        own |= {"output.LayerNorm": (WIDTH,)}
        shapes |= {f"encoder.layer.{layer}.{name}": shape for name, shape in own.items()}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = rng.normal(len(shape) == 1, 0.15, shape)
        weights[f"{name}.bias"] = rng.normal(0, 0.1, shape[0])
    saved = {f"deberta.{name}": array.astype("f4") for name, array in weights.items()}
    safetensors.numpy.save_file(saved, folder / "model.safetensors")
    config = {"model_type": "deberta-v2", "share_att_key": True, "layer_norm_eps": 1e-7}
    config |= {"hidden_size": WIDTH, "num_attention_heads": HEADS, "intermediate_size": HIDDEN}
    config |= {"num_hidden_layers": LAYERS, "position_buckets": BUCKETS}
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": FARTHEST}))
    vocabulary = [[text, -3.0] for text in VOCABULARY]
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))
    return folder


def row(offset):
    near, distance = BUCKETS // 2, abs(offset)
    if distance > near:
        share = math.log(distance / near) / math.log((FARTHEST - 1) / near)
        distance = near + math.ceil(share * (near - 1))
    return min(max(BUCKETS + (distance if offset > 0 else -distance), 0), 2 * BUCKETS - 1)


def encode(folder, ids):
    """One sequence with no padding, and one score at a time."""
    weights = safetensors.numpy.load_file(folder / "model.safetensors")

    def dense(name, x):
        return x @ weights[f"deberta.{name}.weight"].T + weights[f"deberta.{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-7)
        name = f"deberta.{name}.LayerNorm"
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    states = norm("embeddings", weights["deberta.embeddings.word_embeddings.weight"][ids])
    table = norm("encoder", weights["deberta.encoder.rel_embeddings.weight"])
    for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
        names = [f"{layer}.attention.self.{name}_proj" for name in ("query", "key", "value")]
        parts = [dense(name, states) for name in names] + [dense(name, table) for name in names[:2]]
        heads, places = [], range(len(ids))
        for q, k, v, far_q, far_k in zip(*(np.split(x, HEADS, axis=1) for x in parts), strict=True):
            scores = [
                [q[i] @ k[j] + q[i] @ far_k[row(i - j)] + k[j] @ far_q[row(i - j)] for j in places]
                for i in places
            ]
            shares = np.exp(np.array(scores) / math.sqrt(3 * WIDTH / HEADS))
            heads.append(shares / shares.sum(1, keepdims=True) @ v)
        name = f"{layer}.attention.output"
        states = norm(name, states + dense(f"{name}.dense", np.hstack(heads)))
        hidden = dense(f"{layer}.intermediate.dense", states)
        hidden = hidden * (1 + np.vectorize(math.erf)(hidden / math.sqrt(2))) / 2
        states = norm(f"{layer}.output", states + dense(f"{layer}.output.dense", hidden))
    return states
