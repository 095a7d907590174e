"""SDISS's additions on flan-t5-base, for users with an accelerator. Not trained at full scale.

    simplax train --config sdiss_t5_base --workdir runs/sdiss-base \\
        --config.data.train=corpus/train.jsonl.gz --config.data.valid=corpus/valid.jsonl.gz

Then fit its controls with `simplax tune`.
"""

from ml_collections import ConfigDict

from . import sdiss_t5_small
from ._backbone import use_base_backbone


def get_config() -> ConfigDict:
    return use_base_backbone(sdiss_t5_small.get_config())
