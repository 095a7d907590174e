"""TPC: a Transformer with pointer and coverage, and no context (Sun, Lin and Wan 2020, Table 2).

    simplax train --config suc_tpc --workdir runs/suc_tpc
    simplax evaluate --model runs/suc_tpc --test-set kauchak

The paper's score: SARI 27.97, FKGL 12.01, BLEU 66.94.
"""

from ml_collections import ConfigDict

from . import suc_wikipedia


def get_config() -> ConfigDict:
    config = suc_wikipedia.get_config()
    config.model.context = "none"
    return config
