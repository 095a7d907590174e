"""SDISS without the sentence encoder, on Newsela (Lin and Wan 2021, Table 4).

    simplax train --config sdiss_no_sentence_encoder --workdir runs/sdiss_no_sentence_encoder \\
        --config.data.folders=DIR
    simplax evaluate --model runs/sdiss_no_sentence_encoder --test-set newsela --folders DIR

The paper's score: SARI 31.55, FKGL 3.98, 10.32% unchanged.
"""

from ml_collections import ConfigDict

from . import sdiss_newsela


def get_config() -> ConfigDict:
    config = sdiss_newsela.get_config()
    config.model.sentence_encoder = False
    return config
