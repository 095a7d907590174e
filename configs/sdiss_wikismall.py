"""SDISS on WikiSmall (Lin and Wan 2021, Table 3).

    simplax train --config sdiss_wikismall --workdir runs/sdiss_wikismall
    simplax evaluate --model runs/sdiss_wikismall --test-set wikismall

The paper's score: SARI 34.06, FKGL 4.58, BLEU 24.25, 0.00% unchanged.
"""

from ml_collections import ConfigDict

from . import sdiss_wikilarge


def get_config() -> ConfigDict:
    config = sdiss_wikilarge.get_config()
    config.data.corpus = "wikismall"
    config.model.update(short_below=0, long_above=20)
    config.train.batch_size = 40
    return config
