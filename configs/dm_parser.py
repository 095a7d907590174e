"""The bundled DM parser.

    simplax train --config dm_parser --workdir runs/parser \\
        --config.data.train=dm/train.sdp.gz,dm/train.sdp.gz,dm/train_extra.sdp.gz \\
        --config.data.valid=dm/dev.sdp.gz

The Wikipedia part is listed twice to weigh it more. Scores and run time: docs/results.md.
"""

from ml_collections import ConfigDict

from sdiss_jax.parser.settings import ParserSettings
from simplax.config import to_config


def get_config() -> ConfigDict:
    config = to_config(ParserSettings())
    config.optimizer.update(
        learning_rate=3e-3, schedule="linear", warmup_steps=200, beta2=0.95, weight_decay=0.05, clip_norm=1.0
    )
    config.train.update(
        epochs=11, batch_tokens=1024, buckets=(8, 12, 16, 20, 25, 32, 42, 64), export_dtype="float16"
    )
    return config
