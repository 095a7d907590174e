"""SDISS without the graph encoder, on Newsela (Lin and Wan 2021, Table 4).

    simplax train --config sdiss_no_graph_encoder --workdir runs/sdiss_no_graph_encoder \\
        --config.data.folders=DIR
    simplax evaluate --model runs/sdiss_no_graph_encoder --test-set newsela --folders DIR

The paper's score: SARI 30.24, FKGL 3.56, 9.07% unchanged.
"""

from ml_collections import ConfigDict

from . import sdiss_newsela


def get_config() -> ConfigDict:
    config = sdiss_newsela.get_config()
    config.model.graph_encoder = False
    return config
