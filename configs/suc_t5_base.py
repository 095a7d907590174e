"""SUC's additions on flan-t5-base, for users with an accelerator. Not trained at full scale.

    simplax train --config suc_t5_base --workdir runs/suc-base \\
        --config.data.train=corpus/train.jsonl.gz --config.data.valid=corpus/valid.jsonl.gz

Then fit its controls with `simplax tune`.
"""

from ml_collections import ConfigDict

from . import suc_t5_small
from ._backbone import use_base_backbone


def get_config() -> ConfigDict:
    config = use_base_backbone(suc_t5_small.get_config())
    config.stages.update(first_steps=0, second_steps=0)
    return config
