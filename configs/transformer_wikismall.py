"""The plain Transformer on WikiSmall (Lin and Wan 2021, Table 3).

    simplax train --config transformer_wikismall --workdir runs/transformer_wikismall
    simplax evaluate --model runs/transformer_wikismall --test-set wikismall

The paper's score: SARI 27.92, FKGL 8.00, BLEU 49.85, 15.03% unchanged.
"""

from ml_collections import ConfigDict

from . import sdiss_wikismall
from ._baselines import plain_transformer


def get_config() -> ConfigDict:
    return plain_transformer(sdiss_wikismall.get_config())
