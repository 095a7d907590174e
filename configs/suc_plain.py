"""SUC on flan-t5-base, whose own encoder reads the context under the paper's gate.

    simplax train --config suc_plain --workdir runs/suc_plain \\
        --config.data.train=mix/contexts.jsonl --config.data.valid=mix/valid.jsonl \\
        --config.data.max_length=152

docs/models.md says how the mix is made. The bundled `suc` is a short run of this config.
"""

from ml_collections import ConfigDict

from simplax.config.conversion import to_config
from suc_jax.settings import SucSettings

from ._plain import use_plain_backbone


def get_config() -> ConfigDict:
    config = use_plain_backbone(to_config(SucSettings()))
    config.model.update(joint_context=True, context_tokens=56, pointer=False)
    config.stages.require = "nothing"  # One encoder reads both kinds of pair, so they can mix.
    config.decode.update(coverage_weight=0.0, buckets=(32, 64, 104, 136, 240))
    return config
