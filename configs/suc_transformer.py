"""The plain Transformer (Sun, Lin and Wan 2020, Table 2).

    simplax train --config suc_transformer --workdir runs/suc_transformer
    simplax evaluate --model runs/suc_transformer --test-set kauchak

The paper's score: SARI 32.47, FKGL 12.05, BLEU 46.67.
"""

from ml_collections import ConfigDict

from . import suc_tp


def get_config() -> ConfigDict:
    config = suc_tp.get_config()
    config.model.pointer = False
    config.text.copy_unknown = False
    return config
