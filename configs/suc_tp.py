"""TP: a Transformer with a pointer (Sun, Lin and Wan 2020, Table 2).

    simplax train --config suc_tp --workdir runs/suc_tp
    simplax evaluate --model runs/suc_tp --test-set kauchak

The paper's score: SARI 32.82, FKGL 13.25, BLEU 52.35.
"""

from ml_collections import ConfigDict

from . import suc_tpc


def get_config() -> ConfigDict:
    config = suc_tpc.get_config()
    config.decode.coverage_weight = 0.0
    return config
