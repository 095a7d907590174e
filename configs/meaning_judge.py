"""The network of the meaning check, on a DeBERTa that was trained for entailment.

    simplax train --config meaning_judge --workdir runs/meaning_judge \\
        --config.data.train=mix/labelled.jsonl --config.data.valid=mix/judged.jsonl

docs/models.md says how the mix is made. The bundled `meaning-judge` is a run of this config.
"""

from ml_collections import ConfigDict

from simplax.config.conversion import to_config
from simplax.inference.meaning.judge import JudgeSettings


def get_config() -> ConfigDict:
    config = to_config(JudgeSettings())
    config.backbone.update(
        name="cross-encoder/nli-deberta-v3-xsmall",
        revision="a150876415327c80daeff35ca6f68f5ed8cf5c24",
        lora_rank=16,
        dropout=0.0,
    )
    config.optimizer.update(
        learning_rate=2e-3, schedule="linear", warmup_steps=40, weight_decay=0.01, clip_norm=1.0
    )
    config.train.update(
        epochs=1, batch_size=16, buckets=(48, 72, 112), eval_every=100_000, export_dtype="float16"
    )
    return config
