"""What the `_plain` configs share: clean pairs, learned levels, and the meaning check."""

from ml_collections import ConfigDict

BASE = {"name": "google/flan-t5-base", "revision": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"}
LARGE = {"name": "google/flan-t5-large", "revision": "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a"}


def use_plain_pairs(config: ConfigDict) -> ConfigDict:
    """Trains on every pair, learns the levels, and forces no control on a sentence."""
    config.data.max_valid = 32
    config.text.update(controls=True, levels=True, keep_marks=True)
    config.loss.label_smoothing = 0.0
    config.train.export_dtype = "float16"
    config.validation.select_by = "loss"
    config.decode.update(beam=4, guard=True, length_penalty=1.0)
    config.decode.controls.update(length=1.0, min_tokens=0, plain_tokens=0, forced=())
    return config


def use_plain_backbone(config: ConfigDict) -> ConfigDict:
    """Rank-16 updates to flan-t5-base, sized for minutes on one accelerator."""
    config = use_plain_pairs(config)
    config.backbone.update(**BASE, lora_rank=16, dropout=0.0)
    config.model.update(
        width=128, feed_forward=256, attention_dropout=0.0, feed_forward_dropout=0.0
    )
    config.optimizer.update(
        learning_rate=1.6e-3, schedule="linear", warmup_steps=50, weight_decay=0.01, clip_norm=1.0
    )
    config.optimizer.control_boost = 30.0
    config.train.update(
        epochs=2,
        batch_size=64,
        shapes=2,
        unlikelihood=1.0,
        eval_every=100_000,
        compute_dtype="bfloat16",
    )
    config.decode.update(max_tokens=200, buckets=(32, 48, 80, 160), shortlist=8000)
    config.decode.judge = "meaning-judge"
    # These were chosen by reading rewrites.
    config.decode.update(max_risk=0.2, keep_bias=3.0, score_weight=0.6, min_merit=-0.25)
    return config
