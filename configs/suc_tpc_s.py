"""TPC-S: both sides spliced into one encoder, with no gate (Sun, Lin and Wan 2020, Table 5).

    simplax train --config suc_tpc_s --workdir runs/suc_tpc_s
    simplax evaluate --model runs/suc_tpc_s --test-set kauchak

The paper's score: SARI 32.43, FKGL 11.00, BLEU 65.84.
"""

from ml_collections import ConfigDict

from . import suc_wikipedia


def get_config() -> ConfigDict:
    config = suc_wikipedia.get_config()
    config.model.context = "spliced"
    return config
