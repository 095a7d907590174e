"""What the models on a pretrained T5 share: data, additions, optimiser and decoding."""

from ml_collections import ConfigDict


def use_backbone_recipe(config: ConfigDict) -> ConfigDict:
    config.backbone.name = "google/flan-t5-small"
    config.model.update(width=128, feed_forward=256, attention_dropout=0.1, feed_forward_dropout=0.1)
    # Copies teach the model to do nothing, and targets that add facts teach it to invent.
    config.data.update(keep_copies=0.05, max_new_words=0.5, drop_new_facts=True, max_length=88)
    config.text.controls = True
    config.loss.label_smoothing = 0.0
    config.optimizer.update(
        learning_rate=4e-3, schedule="linear", warmup_steps=150, weight_decay=0.01, clip_norm=1.0
    )
    config.train.update(
        epochs=10,
        batch_size=128,
        buckets=(88,),
        eval_every=1000,
        compute_dtype="bfloat16",
        export_dtype="float16",
    )
    config.validation.select_by = "loss"
    config.decode.update(
        beam=4, guard=True, length_penalty=1.0, max_tokens=200, buckets=(32, 48, 72, 160), shortlist=4000
    )
    config.decode.controls.update(length=0.9, kept=0.85, rarity=0.9, min_tokens=8, split_from=22)
    return config
