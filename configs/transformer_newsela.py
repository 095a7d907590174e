"""The plain Transformer on Newsela (Lin and Wan 2021, Table 3).

    simplax train --config transformer_newsela --workdir runs/transformer_newsela \\
        --config.data.folders=DIR
    simplax evaluate --model runs/transformer_newsela --test-set newsela --folders DIR

The paper's score: SARI 29.32, FKGL 3.97, BLEU 27.89, 9.71% unchanged.
"""

from ml_collections import ConfigDict

from . import sdiss_newsela
from ._baselines import plain_transformer


def get_config() -> ConfigDict:
    return plain_transformer(sdiss_newsela.get_config())
