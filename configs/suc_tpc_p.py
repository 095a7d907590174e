"""TPC-P: the preceding sentences alone, in stage one only (Sun, Lin and Wan 2020, Table 5).

    simplax train --config suc_tpc_p --workdir runs/suc_tpc_p
    simplax evaluate --model runs/suc_tpc_p --test-set kauchak

The paper's score: SARI 32.70, FKGL 12.36, BLEU 50.50.
"""

from ml_collections import ConfigDict

from . import suc_tpc_pf


def get_config() -> ConfigDict:
    config = suc_tpc_pf.get_config()
    config.stages.second = False
    return config
