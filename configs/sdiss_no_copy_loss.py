"""SDISS without the copy loss, on Newsela (Lin and Wan 2021, Table 4).

    simplax train --config sdiss_no_copy_loss --workdir runs/sdiss_no_copy_loss \\
        --config.data.folders=DIR
    simplax evaluate --model runs/sdiss_no_copy_loss --test-set newsela --folders DIR

The paper's score: SARI 31.89, FKGL 3.32, 13.35% unchanged.
"""

from ml_collections import ConfigDict

from . import sdiss_newsela


def get_config() -> ConfigDict:
    config = sdiss_newsela.get_config()
    config.loss.copy_weight = 0.0
    return config
