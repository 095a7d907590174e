"""DeBERTa-v3, the encoder of the meaning check's judge."""
