"""A BiLSTM encoder-decoder with attention (Sun, Lin and Wan 2020, Table 2).

    simplax train --config suc_bilstm --workdir runs/suc_bilstm
    simplax evaluate --model runs/suc_bilstm --test-set kauchak

The paper's score: SARI 34.06, FKGL 10.92, BLEU 59.01.
"""

from ml_collections import ConfigDict

from . import suc_transformer


def get_config() -> ConfigDict:
    config = suc_transformer.get_config()
    # The paper gives no sizes for it. Optimiser and search stay those of the other baselines.
    config.model.update(architecture="bilstm", width=256, encoder_layers=2, decoder_layers=2)
    return config
