"""TPC-PF: the preceding sentences alone, in both stages (Sun, Lin and Wan 2020, Table 5).

    simplax train --config suc_tpc_pf --workdir runs/suc_tpc_pf
    simplax evaluate --model runs/suc_tpc_pf --test-set kauchak

The paper's score: SARI 33.01, FKGL 11.73, BLEU 56.43.
"""

from ml_collections import ConfigDict

from . import suc_wikipedia


def get_config() -> ConfigDict:
    config = suc_wikipedia.get_config()
    config.model.context = "before"
    config.stages.require = "before"
    return config
