"""TPC-F: the following sentences alone, on as many pairs as TPC-P (Sun, Lin and Wan 2020, Table 5).

    simplax train --config suc_tpc_f --workdir runs/suc_tpc_f
    simplax evaluate --model runs/suc_tpc_f --test-set kauchak

The paper's score: SARI 32.17, FKGL 11.05, BLEU 66.14.
"""

from ml_collections import ConfigDict

from . import suc_tpc_ff


def get_config() -> ConfigDict:
    config = suc_tpc_ff.get_config()
    config.stages.update(second=False, match_before=True)
    return config
