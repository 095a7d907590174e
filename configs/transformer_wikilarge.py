"""The plain Transformer on WikiLarge (Lin and Wan 2021, Table 3).

    simplax train --config transformer_wikilarge --workdir runs/transformer_wikilarge
    simplax evaluate --model runs/transformer_wikilarge --test-set wikilarge

The paper's score: SARI 35.34, FKGL 7.92, BLEU 84.27, 23.08% unchanged.
"""

from ml_collections import ConfigDict

from . import sdiss_wikilarge
from ._baselines import plain_transformer


def get_config() -> ConfigDict:
    return plain_transformer(sdiss_wikilarge.get_config())
