"""SDISS on Newsela (Lin and Wan 2021, Tables 3 and 4).

    simplax train --config sdiss_newsela --workdir runs/sdiss_newsela \\
        --config.data.folders=DIR
    simplax evaluate --model runs/sdiss_newsela --test-set newsela --folders DIR

The paper's score: SARI 32.30, FKGL 2.38, BLEU 18.81, 5.01% unchanged.
"""

from ml_collections import ConfigDict

from . import sdiss_wikilarge


def get_config() -> ConfigDict:
    config = sdiss_wikilarge.get_config()
    config.data.corpus = "newsela"
    config.model.update(short_below=0, long_above=15)
    config.loss.copy_weight = 5.0
    config.train.batch_size = 50
    return config
