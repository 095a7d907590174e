"""`sdiss_plain` on flan-t5-large.

    simplax train --config sdiss_plain_large --workdir runs/sdiss_plain_large \\
        --config.data.train=mix/sentences.jsonl --config.data.valid=mix/valid.jsonl \\
        --config.data.max_length=64

docs/models.md says how the mix is made. The bundled `sdiss-large` is a short run of it.
"""

from ml_collections import ConfigDict

from . import sdiss_plain
from ._plain import LARGE


def get_config() -> ConfigDict:
    config = sdiss_plain.get_config()
    config.backbone.update(**LARGE, added_heads=1, added_head_size=24)
    config.optimizer.learning_rate = 1.2e-3
    config.train.shapes = 1  # Each shape takes minutes to compile.
    config.decode.max_risk = 0.15  # The judge learned from a smaller model's faults.
    return config
