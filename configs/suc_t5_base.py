"""SUC's additions on flan-t5-base, for users with an accelerator. Not trained at full scale.

    simplax train --config suc_t5_base --workdir runs/suc-base \\
        --config.data.train=corpus/train.jsonl.gz --config.data.valid=corpus/valid.jsonl.gz

Then fit its controls with `simplax tune`.
"""

from ml_collections import ConfigDict

from . import suc_t5_small


def get_config() -> ConfigDict:
    config = suc_t5_small.get_config()
    config.backbone.update(name="google/flan-t5-base", lora_rank=32, added_heads=4)
    config.model.update(width=256, feed_forward=512)
    config.optimizer.learning_rate = 2e-3
    return config
