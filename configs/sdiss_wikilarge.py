"""SDISS on WikiLarge (Lin and Wan 2021, Table 3).

    simplax train --config sdiss_wikilarge --workdir runs/sdiss_wikilarge
    simplax evaluate --model runs/sdiss_wikilarge --test-set wikilarge

The paper's score: SARI 38.66, FKGL 7.07, BLEU 77.36, 13.37% unchanged.
"""

from ml_collections import ConfigDict

from sdiss_jax.settings import SdissSettings
from simplax.config.conversion import to_config


def get_config() -> ConfigDict:
    config = to_config(SdissSettings())  # The model, the loss and the search are the defaults.
    config.data.corpus = "wikilarge"
    config.text.entities = "spacy"
    # 256^-0.5 · min(t^-0.5, t · 4000^-1.5)
    config.optimizer.update(
        learning_rate=(256 * 4000) ** -0.5, schedule="inverse_sqrt", warmup_steps=4000, l2=1e-4
    )
    config.train.update(epochs=30, batch_size=28, shapes=6)
    config.validation.convention = "sdiss"
    return config
