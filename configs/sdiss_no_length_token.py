"""SDISS without the length token, on Newsela (Lin and Wan 2021, Table 4).

    simplax train --config sdiss_no_length_token --workdir runs/sdiss_no_length_token \\
        --config.data.folders=DIR
    simplax evaluate --model runs/sdiss_no_length_token --test-set newsela --folders DIR

The paper's score: SARI 31.30, FKGL 4.20, 8.57% unchanged.
"""

from ml_collections import ConfigDict

from . import sdiss_newsela


def get_config() -> ConfigDict:
    config = sdiss_newsela.get_config()
    config.model.length_token = False
    return config
