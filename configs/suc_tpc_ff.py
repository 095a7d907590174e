"""TPC-FF: the following sentences alone, in both stages (Sun, Lin and Wan 2020, Table 5).

    simplax train --config suc_tpc_ff --workdir runs/suc_tpc_ff
    simplax evaluate --model runs/suc_tpc_ff --test-set kauchak

The paper's score: SARI 32.94, FKGL 10.10, BLEU 61.15.
"""

from ml_collections import ConfigDict

from . import suc_wikipedia


def get_config() -> ConfigDict:
    config = suc_wikipedia.get_config()
    config.model.context = "after"
    config.stages.require = "after"
    return config
