"""SUC on Wikipedia (Sun, Lin and Wan 2020, Table 2).

    simplax train --config suc_wikipedia --workdir runs/suc_wikipedia
    simplax evaluate --model runs/suc_wikipedia --test-set kauchak

The paper's score: SARI 36.52, FKGL 11.37, BLEU 64.41.
"""

from ml_collections import ConfigDict

from simplax.config.conversion import to_config
from suc_jax.settings import SucSettings


def get_config() -> ConfigDict:
    # The model, the loss, the stages and the search are the defaults.
    config = to_config(SucSettings())
    config.data.corpus = "kauchak"  # Or "suc", with the authors' files in data.folders.
    config.text.update(min_count=1, max_words=45_800, copy_unknown=True)
    config.optimizer.update(
        name="adagrad", learning_rate=0.1, schedule="constant", warmup_steps=0, clip_norm=2.0
    )
    config.train.update(epochs=50, batch_size=16, shapes=4)
    config.validation.convention = "suc"
    return config
