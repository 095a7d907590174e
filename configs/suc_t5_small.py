"""The bundled `suc`: SUC's additions on flan-t5-small, trained with LoRA.

    simplax train --config suc_t5_small --workdir runs/suc \\
        --config.data.train=corpus/train.jsonl.gz --config.data.valid=corpus/valid.jsonl.gz

Scores and run time: docs/results.md.
"""

from ml_collections import ConfigDict

from simplax.config import to_config
from suc_jax.settings import SucSettings

from ._backbone import use_backbone_recipe


def get_config() -> ConfigDict:
    config = use_backbone_recipe(to_config(SucSettings()))
    config.model.update(context_layers=1, context_tokens=64, pointer=False)  # T5 copies without a pointer.
    config.stages.require = "either"
    config.decode.coverage_weight = 0.0
    return config
